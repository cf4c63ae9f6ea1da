//! Other people's traffic, for testing readers on ledgers of a realistic size.

use stellar_xdr::{
    HostFunction, InvokeHostFunctionOp, OperationBody, SorobanResources, SorobanTransactionData,
    TransactionExt, VecM,
};

use super::Chain;
use crate::settings::STROOPS_PER_XLM;
use crate::tx::Tx;

const UPLOADS: u8 = 8;
const UPLOAD_BYTES: usize = 125_000;

impl Chain {
    /// Valid transactions of about 1 MB in all. Each uploads bytes that are not
    /// Wasm, with no instructions to spend, so it is included, charged and fails.
    pub(super) fn padding(&mut self) -> Vec<Tx> {
        let upload = |filler| {
            let bytes = vec![filler; UPLOAD_BYTES].try_into();
            let operation = OperationBody::InvokeHostFunction(InvokeHostFunctionOp {
                host_function: HostFunction::UploadContractWasm(bytes.expect("any length fits")),
                auth: VecM::default(),
            });
            let data = SorobanTransactionData {
                resources: SorobanResources::default(),
                resource_fee: STROOPS_PER_XLM / 20,
                ..SorobanTransactionData::default()
            };
            self.own_transaction(operation, TransactionExt::V1(data), 0)
        };
        (0..UPLOADS).map(upload).collect()
    }
}
