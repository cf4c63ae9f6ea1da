//! Contract calls: authorization, declared resources, fees, Wasm and lifetimes.

use counterfoil_sandbox::Error;
use serde_json::json;
use stellar_xdr::*;

use crate::support::*;

/// A contract with one function, `ping`, that returns nothing.
fn ping_wasm() -> Vec<u8> {
    let header = b"\0asm\x01\0\0\0".as_slice();
    let types = b"\x01\x05\x01\x60\x00\x01\x7e";
    let functions = b"\x03\x02\x01\x00";
    let exports = b"\x07\x08\x01\x04ping\x00\x00";
    let code = b"\x0a\x06\x01\x04\x00\x42\x02\x0b";
    let needs_protocol_22 = b"\x00\x1e\x11contractenvmetav0\0\0\0\0\0\0\0\x16\0\0\0\0";
    [header, types, functions, exports, code, needs_protocol_22].concat()
}

fn declare(mut tx: Transaction, change: impl FnOnce(&mut SorobanTransactionData)) -> Transaction {
    let TransactionExt::V1(data) = &mut tx.ext else {
        panic!("the transaction was not prepared");
    };
    change(data);
    tx
}

#[tokio::test]
async fn a_sponsored_transfer_moves_usdc_and_commits_to_its_event() {
    let net = Net::start().await;
    assert_eq!(
        net.usdc(),
        "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA"
    );
    assert_eq!(
        net.xlm(),
        "CDLZFC3SYJYDZT7K67VZ75HPJVIEUVNIXF47ZG2FB2RMQQVU2HHGCYSC"
    );
    let (buyer, seller) = (net.user(1).await, net.user(2).await);
    let tx = net
        .prepare(
            net.transfer(&seller, &buyer, seller.sc_address(), 300)
                .await,
        )
        .await;
    assert!(
        tx.fee < 50_000,
        "the official facilitator would refuse {}",
        tx.fee
    );
    let (result, meta) = net.apply(&sign(tx.clone(), &[&seller])).await;

    assert_eq!(
        (net.usdc_of(&buyer).await, net.usdc_of(&seller).await),
        (700, 1300)
    );
    let events = meta.operations[0].events.clone();
    let ContractEventBody::V0(event) = &events[0].body;
    assert_eq!(
        (&event.topics[0], &event.data),
        (&symbol("transfer"), &300_i128.into())
    );
    let return_value = meta.soroban_meta.unwrap().return_value.unwrap();
    let committed = hash_of(&InvokeHostFunctionSuccessPreImage {
        return_value,
        events,
    });
    let success =
        OperationResultTr::InvokeHostFunction(InvokeHostFunctionResult::Success(committed));
    let operations = [OperationResult::OpInner(success)].try_into().unwrap();
    assert_eq!(
        result.result,
        TransactionResultResult::TxSuccess(operations)
    );

    let fee_events: Vec<i128> = (meta.events.iter())
        .map(|fee| {
            let ContractEventBody::V0(body) = &fee.event.body;
            body.data.clone().try_into().unwrap()
        })
        .collect();
    let (bid, charged) = (i128::from(tx.fee), i128::from(result.fee_charged));
    assert!(charged < bid);
    assert_eq!(fee_events, [bid, charged - bid]);
    assert_eq!(
        net.account(&seller).await.balance,
        100 * XLM - result.fee_charged
    );
    assert_eq!(net.account(&buyer).await.balance, 100 * XLM);
}

#[tokio::test]
async fn an_authorization_works_once_and_only_until_it_expires() {
    let net = Net::start().await;
    let (buyer, seller) = (net.user(1).await, net.user(2).await);
    let pay = async || {
        net.prepare(net.transfer(&seller, &buyer, seller.sc_address(), 1).await)
            .await
    };
    let mut tx = pay().await;
    net.apply(&sign(tx.clone(), &[&seller])).await;
    tx.seq_num.0 += 1;
    let error = net.simulate(&tx).await["error"].to_string();
    assert!(error.contains("Error(Auth, ExistingValue)"), "{error}");
    let (replayed, meta) = net.apply(&sign(tx, &[&seller])).await;
    assert_eq!(codes(&replayed.result), ["Trapped"]);
    assert!(!meta.diagnostic_events.is_empty());

    for (wait, code) in [(11, "Success"), (12, "Trapped")] {
        let tx = pay().await;
        net.close_ledgers(wait).await.unwrap();
        let (result, _) = net.apply(&sign(tx, &[&seller])).await;
        assert_eq!(codes(&result.result), [code]);
    }
    assert_eq!(net.usdc_of(&buyer).await, 998);
}

#[tokio::test]
async fn a_call_is_held_to_what_it_declared() {
    type Change = fn(&mut SorobanTransactionData);
    let net = Net::start().await;
    let (buyer, seller) = (net.user(1).await, net.user(2).await);
    let good = async || {
        net.prepare(net.transfer(&seller, &buyer, seller.sc_address(), 1).await)
            .await
    };
    let failures: [(Change, _); 5] = [
        (
            |it| it.resources.instructions = 1000,
            "ResourceLimitExceeded",
        ),
        (
            |it| it.resources.disk_read_bytes = 0,
            "ResourceLimitExceeded",
        ),
        (|it| it.resources.write_bytes -= 1, "ResourceLimitExceeded"),
        (
            |it| it.resources.footprint.read_write = VecM::default(),
            "Trapped",
        ),
        (|it| it.resource_fee -= 7000, "InsufficientRefundableFee"),
    ];
    for (change, code) in failures {
        let (result, _) = net
            .apply(&sign(declare(good().await, change), &[&seller]))
            .await;
        assert_eq!(codes(&result.result), [code]);
        assert!(result.fee_charged > 100);
    }
    let refusals: [Change; 3] = [
        |it| it.resource_fee = 0,
        |it| it.resources.instructions = u32::MAX,
        |it| it.resources.footprint.read_only = it.resources.footprint.read_write.clone(),
    ];
    let with_memo = Transaction {
        memo: Memo::Id(1),
        ..good().await
    };
    let mut invalid = vec![with_memo];
    for change in refusals {
        invalid.push(declare(good().await, change));
    }
    for tx in invalid {
        let refusal = net.refusal(&sign(tx, &[&seller])).await;
        assert_eq!(refusal, TransactionResultResult::TxSorobanInvalid);
    }
    assert_eq!(net.usdc_of(&buyer).await, 1000);
}

#[tokio::test]
async fn an_uploaded_contract_runs_within_its_simulated_budget() {
    let net = Net::start().await;
    let alice = net.user(1).await;
    let run = async |function| {
        let tx = net
            .prepare(net.draft(&alice, vec![invoke(function, Vec::new())]).await)
            .await;
        let (result, meta) = net.apply(&sign(tx, &[&alice])).await;
        assert_eq!(codes(&result.result), ["Success"]);
        meta.soroban_meta.unwrap().return_value.unwrap()
    };
    let upload = HostFunction::UploadContractWasm(ping_wasm().try_into().unwrap());
    let ScVal::Bytes(hash) = run(upload).await else {
        panic!("an upload returns the code's hash");
    };
    let deploy = HostFunction::CreateContract(CreateContractArgs {
        contract_id_preimage: ContractIdPreimage::Address(ContractIdPreimageFromAddress {
            address: alice.sc_address(),
            salt: Uint256([0; 32]),
        }),
        executable: ContractExecutable::Wasm(hash.as_slice().try_into().unwrap()),
    });
    let ScVal::Address(contract) = net.execute(deploy.clone(), &alice.address()).await.unwrap()
    else {
        panic!("a deployment returns the address");
    };
    assert!(matches!(
        net.execute(deploy, &alice.address()).await,
        Err(Error::Host(_))
    ));
    let ping = HostFunction::InvokeContract(InvokeContractArgs {
        contract_address: contract.clone(),
        function_name: ScSymbol("ping".try_into().unwrap()),
        args: VecM::default(),
    });
    assert_eq!(run(ping).await, ScVal::Void);

    let holder = contract.to_string();
    net.set_balance(&holder, net.usdc(), 40).await.unwrap();
    let tx = net
        .prepare(net.transfer(&alice, &alice, contract, 2).await)
        .await;
    net.apply(&sign(tx, &[&alice])).await;
    assert_eq!(net.balance(&holder, net.usdc()).await.unwrap(), 42);
}

#[tokio::test]
async fn a_lifetime_can_be_extended() {
    let net = Net::start().await;
    let alice = net.user(1).await;
    let upload = HostFunction::UploadContractWasm(ping_wasm().try_into().unwrap());
    let ScVal::Bytes(hash) = net.execute(upload, &alice.address()).await.unwrap() else {
        panic!("an upload returns the code's hash");
    };
    let hash = hash.as_slice().try_into().unwrap();
    let key = LedgerKey::ContractCode(LedgerKeyContractCode { hash });
    let lifetime = async || {
        let found = net
            .call("getLedgerEntries", json!({"keys": [encode(&key)]}))
            .await;
        let last = found["entries"][0]["liveUntilLedgerSeq"].as_u64().unwrap();
        last - found["latestLedger"].as_u64().unwrap()
    };
    assert_eq!(lifetime().await, 120_959);

    let extend = ExtendFootprintTtlOp {
        ext: ExtensionPoint::V0,
        extend_to: 200_000,
    };
    let mut tx = net
        .draft(&alice, vec![OperationBody::ExtendFootprintTtl(extend)])
        .await;
    tx.ext = TransactionExt::V1(SorobanTransactionData::default());
    let tx = declare(tx, |it| {
        it.resources.footprint.read_only = [key.clone()].try_into().unwrap()
    });
    net.apply(&sign(net.prepare(tx).await, &[&alice])).await;
    assert_eq!(lifetime().await, 200_000);
}
