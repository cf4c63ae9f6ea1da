use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::*;

/// A JWS that names the payee's key, and is signed by `signer`'s.
fn jws(mut payload: Value, signer: &str, kid: Option<&str>) -> Value {
    let encode = |it: &Value| URL_SAFE_NO_PAD.encode(it.to_string());
    let jwk = json!({"crv": "Ed25519", "x": URL_SAFE_NO_PAD.encode(key("payee").public_key())});
    let kid = kid.map_or(format!("did:jwk:{}", encode(&jwk)), str::to_owned);
    (payload["version"], payload["resourceUrl"]) = (json!(1), json!(TARGET));
    let header = json!({"alg": "EdDSA", "kid": kid});
    let input = format!("{}.{}", encode(&header), encode(&payload));
    let signature = URL_SAFE_NO_PAD.encode(key(signer).sign(input.as_bytes()));
    json!({"format": "jws", "signature": format!("{input}.{signature}")})
}

fn offers(run: &mut Script<Seller>, offers: &[Value]) {
    run.challenge()["extensions"] = json!({"offer-receipt": {"info": {"offers": offers}}});
}

fn cheaper() -> Value {
    let mut terms = terms();
    terms["amount"] = json!("1");
    terms
}

fn receipted(run: &mut Script<Seller>, payer: &str, signer: &str, transaction: &str) {
    offers(run, &[]);
    let payer = key(payer).address();
    let payload = json!({"network": NETWORK.caip2(), "payer": payer, "issuedAt": STARTED_AT, "transaction": transaction});
    let info = json!({"receipt": jws(payload, signer, None)});
    run.purchase().json()["extensions"] = json!({"offer-receipt": {"info": info}});
}

tables! { Seller;
    X402_37 {
        "true", pass("signature holds"), |run| offers(run, &[jws(terms(), "payee", None)]);
        "other terms", fail("terms of no option"), |run| offers(run, &[jws(terms(), "payee", None), jws(cheaper(), "payee", None)]);
        "another key", fail("does not hold"), |run| offers(run, &[jws(terms(), "bystander", None)]);
        "no JWS", fail("not a compact JWS"), |run| offers(run, &[json!({"format": "jws", "signature": "a.b"})]);
        "a key on the web", skip(NotApplicable, "--seller-key"), |run| offers(run, &[jws(terms(), "payee", Some("did:web:shop.example"))]);
        "withheld, with no reading", UNPROBED, |run| offers(run, &[json!("[redacted]")]);
        "none", warn("no signed offer"), |run| offers(run, &[]);
        "not advertised", skip(NotApplicable, "does not advertise"), |_| {};
    }
    X402_38 {
        "true", pass("signature holds"), |run| receipted(run, "payer", "payee", "");
        "another payer", fail("as its payer"), |run| receipted(run, "bystander", "payee", "");
        "another transaction", fail("as its transaction"), |run| receipted(run, "payer", "payee", OTHER_HASH);
        "another key", fail("does not hold"), |run| receipted(run, "payer", "bystander", "");
        "none", skip(NotApplicable, "signs no receipt"), |run| offers(run, &[]);
    }
}
