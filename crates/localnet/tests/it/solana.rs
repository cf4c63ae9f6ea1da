use counterfoil_localnet::Solana;
use counterfoil_localnet::solana::{NETWORK, PYUSD};
use counterfoil_network::solana::Commitment::Confirmed;
use counterfoil_wire::solana::{Instruction, Key, MAX_MEMO_BYTES, Transaction, token_account};
use serde_json::{Value, json};

#[tokio::test]
#[ignore = "needs node and litesvm"]
async fn a_payment_lands_once_unless_it_is_forged_unfunded_or_expired() {
    let chain = Solana::start(0).await.unwrap();
    let rpc = chain.rpc();
    let [buyer, sponsor, seller] = [1, 2, 3].map(|byte| Key::from_seed([byte; 32]));
    chain.fund(buyer.address(), 1000).await.unwrap();
    chain.fund(sponsor.address(), 0).await.unwrap();
    rpc.require_network(NETWORK).await.unwrap();
    assert!(rpc.is_local().await.unwrap());
    assert_eq!(rpc.mint(&buyer.address()).await.unwrap(), None);
    let call = async |method, params| rpc.rpc().call::<Value>(method, params).await.unwrap();

    for address in [NETWORK.usdc(), PYUSD] {
        let mint = rpc.mint(&address).await.unwrap().unwrap();
        let account = token_account(&seller.address(), &address, &mint.program);
        assert_eq!(rpc.token_balance(&account).await.unwrap(), None);
        let create = Instruction::create_token_account(
            sponsor.address(),
            seller.address(),
            address,
            mint.program,
        );
        assert!(!rpc.execute(&sponsor, &[], &[create]).await.unwrap().failed);

        let recent = rpc.latest_blockhash(Confirmed).await.unwrap();
        let payment = |amount, memo: &str| {
            let transfer = mint.transfer(address, buyer.address(), seller.address(), amount);
            Transaction::new(sponsor.address(), &transfer.payment(memo), recent.hash)
                .signed(&buyer)
                .signed(&sponsor)
        };
        for length in [32, 64, MAX_MEMO_BYTES] {
            assert_eq!(
                rpc.simulate(&payment(7, &"m".repeat(length)))
                    .await
                    .unwrap(),
                None,
                "{length}"
            );
        }
        let mut forged = payment(7, "forged");
        forged.signatures[1].0[0] ^= 1;
        assert!(
            rpc.rpc()
                .call::<Value>(
                    "sendTransaction",
                    json!([forged.encode(), {"encoding": "base64"}])
                )
                .await
                .is_err()
        );

        let sound = payment(7, "sound");
        let landed = rpc.submit(&sound).await.unwrap();
        assert_eq!(rpc.submit(&sound).await.unwrap(), landed);
        assert_eq!(
            rpc.simulate(&sound).await.unwrap().as_deref(),
            Some("\"AlreadyProcessed\"")
        );

        // Without preflight, the RPC takes anything: a failure lands and pays, a forgery vanishes.
        let unfunded = payment(5000, "unfunded");
        for transaction in [&unfunded, &forged, &sound] {
            call(
                "sendTransaction",
                json!([transaction.encode(), {"encoding": "base64", "skipPreflight": true}]),
            )
            .await;
        }
        let listed = call("getSignaturesForAddress", json!([account, {"limit": 2}])).await;
        assert_eq!(
            listed[0]["err"],
            json!({"InstructionError": [2, {"Custom": 1}]})
        );
        assert_eq!(
            (&listed[1]["signature"], &listed[1]["memo"]),
            (&json!(sound.id()), &json!("[5] sound"))
        );
        assert_eq!(rpc.token_balance(&account).await.unwrap(), Some(7));

        let past = u32::try_from(recent.last_valid_height).unwrap() + 1;
        let hold = call("sandbox_hold", json!({})).await;
        assert!(rpc.advance_to(past).await.unwrap() < past);
        call("sandbox_release", hold).await;
        rpc.advance_to(past - 1).await.unwrap();
        assert_eq!(rpc.simulate(&payment(7, "late")).await.unwrap(), None);
        rpc.advance_to(past).await.unwrap();
        assert!(
            !rpc.is_blockhash_valid(&recent.hash, Confirmed)
                .await
                .unwrap()
                .0
        );
        assert!(rpc.submit(&payment(7, "late")).await.is_err());
    }
}
