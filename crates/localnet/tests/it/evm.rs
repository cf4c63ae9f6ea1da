use std::time::Duration;

use counterfoil_localnet::evm::{EURC, NETWORK};
use counterfoil_localnet::{Error, Evm};
use counterfoil_network::Fault;
use counterfoil_network::evm::Tag;
use counterfoil_wire::evm::{B256, Domain, Key, Method, Signed, Terms, U256, abi};
use tokio::net::TcpStream;

#[tokio::test]
#[ignore = "needs anvil"]
async fn a_payment_settles_once_unless_it_is_forged_cancelled_or_expired() {
    let chain = Evm::start(0).await.unwrap();
    let (rpc, domain) = (chain.rpc(), Domain::usdc(NETWORK));
    let [buyer, sender, seller] = [1, 2, 3].map(|byte| Key::from_seed([byte; 32]));
    chain.fund(buyer.address(), 1000).await.unwrap();
    chain.fund(sender.address(), 0).await.unwrap();
    rpc.require_network(NETWORK).await.unwrap();
    assert!(rpc.is_local().await.unwrap());
    let separator = rpc
        .call(domain.token, &abi::DOMAIN_SEPARATORCall {}, Tag::Latest)
        .await;
    assert_eq!(separator.unwrap(), domain.separator());
    assert_eq!(
        rpc.call(EURC, &abi::nameCall {}, Tag::Latest)
            .await
            .unwrap(),
        "EURC"
    );

    let settle = async |signed: &Signed| {
        let (to, data) = signed.settlement(domain.token);
        rpc.submit(&sender, to, U256::ZERO, data).await
    };
    let refused = async |signed: &Signed| {
        matches!(
            settle(signed).await.unwrap_err().fault,
            Fault::Refused { .. }
        )
    };
    for method in [Method::Eip3009, Method::Permit2] {
        let terms = Terms {
            method,
            domain: domain.clone(),
            pay_to: seller.address(),
            amount: U256::from(7),
        };
        let deadline = rpc.block(Tag::Latest).await.unwrap().timestamp + 600;
        let payment = |nonce, key| {
            terms
                .authorization(buyer.address(), B256::repeat_byte(nonce), deadline)
                .sign(key, &domain)
        };
        let used = async |signed: &Signed| {
            rpc.nonce_used(&signed.authorization, domain.token, Tag::Finalized)
                .await
                .unwrap()
        };

        assert!(refused(&payment(1, &seller)).await);
        let sound = payment(1, &buyer);
        assert!(!used(&sound).await);
        let receipt = settle(&sound).await.unwrap();
        let moved: Vec<_> = receipt
            .logs
            .iter()
            .filter_map(|log| log.transfer())
            .map(|it| (it.from, it.to, it.amount))
            .collect();
        assert_eq!(moved, [(buyer.address(), seller.address(), terms.amount)]);
        assert!(used(&sound).await && refused(&sound).await);

        let cancelled = payment(2, &buyer);
        let (to, data) = cancelled.authorization.cancellation(&buyer, &domain);
        assert!(
            rpc.submit(&buyer, to, U256::ZERO, data)
                .await
                .unwrap()
                .succeeded
        );
        assert!(used(&cancelled).await && refused(&cancelled).await);

        let late = payment(3, &buyer);
        assert!(
            late.authorization
                .expired_at(rpc.advance_to(deadline + 1).await.unwrap().timestamp)
        );
        assert!(refused(&late).await && !used(&late).await);
    }
    let left = rpc
        .balance(domain.token, buyer.address(), Tag::Latest)
        .await;
    assert_eq!(left.unwrap(), U256::from(986));
    assert_eq!(rpc.receipt(B256::ZERO).await.unwrap(), None);
}

#[tokio::test]
#[ignore = "needs anvil"]
async fn a_taken_port_is_named_and_dropping_the_chain_frees_it() {
    let chain = Evm::start(0).await.unwrap();
    let port: u16 = chain.url().rsplit(':').next().unwrap().parse().unwrap();
    let second = Evm::start(port).await.err().unwrap();
    assert!(
        matches!(&second, Error::Start { cause, .. } if cause.contains("in use")),
        "{second}"
    );
    drop(chain);
    let gone = async {
        while TcpStream::connect(("127.0.0.1", port)).await.is_ok() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), gone)
        .await
        .expect("anvil is still listening");
}

#[test]
#[ignore = "needs node and solc"]
fn the_bytecode_is_what_the_contracts_compile_to() {
    let script = "../../tests/interop/rails/compile-contracts.mjs";
    let compiled = std::process::Command::new("node")
        .arg(script)
        .output()
        .unwrap();
    assert!(
        compiled.stdout == include_bytes!("../../src/evm/contracts.json"),
        "contracts.json is stale; {script} says how to renew it"
    );
}

#[tokio::test]
#[ignore = "needs anvil"]
async fn calls_in_a_row_do_not_bid_their_own_gas_price_up() {
    let chain = Evm::start(0).await.unwrap();
    let (rpc, sender) = (chain.rpc(), Key::from_seed([4; 32]));
    chain.fund(sender.address(), 0).await.unwrap();
    let before = rpc.gas_balance(sender.address()).await.unwrap();
    for _ in 0..40 {
        let call = rpc.submit(&sender, sender.address(), U256::ZERO, Default::default());
        assert!(call.await.unwrap().succeeded);
    }
    let spent = before - rpc.gas_balance(sender.address()).await.unwrap();
    let gwei_per_gas = spent / U256::from(40 * 21_000 * 10u64.pow(9));
    assert!(gwei_per_gas < U256::from(20), "{gwei_per_gas}");
}
