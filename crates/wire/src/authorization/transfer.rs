//! The SEP-41 call `transfer(from, to, amount)`.

use stellar_xdr::{InvokeContractArgs, ScAddress, ScSymbol, ScVal, SorobanAuthorizedInvocation};

use super::invocation;

const FUNCTION: &str = "transfer";

/// A call that moves `amount` base units of `token`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// The token contract.
    pub token: ScAddress,
    /// Who pays.
    pub from: ScAddress,
    /// Who is paid; may be a muxed account.
    pub to: ScAddress,
    /// Base units.
    pub amount: i128,
}

/// Why a contract call is not a transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotATransfer {
    /// It calls something else.
    #[error("the function called is not transfer")]
    Function,
    /// It has other arguments.
    #[error("the arguments are not two addresses and an i128")]
    Arguments,
}

impl Transfer {
    /// The contract call.
    pub fn to_call(&self) -> InvokeContractArgs {
        let arguments = vec![
            ScVal::Address(self.from.clone()),
            ScVal::Address(self.to.clone()),
            self.amount.into(),
        ];
        contract_call(self.token.clone(), FUNCTION, arguments)
    }

    /// What the payer authorizes: this call and nothing beneath it.
    pub fn invocation(&self) -> SorobanAuthorizedInvocation {
        invocation(self.to_call())
    }
}

impl TryFrom<&InvokeContractArgs> for Transfer {
    type Error = NotATransfer;

    fn try_from(call: &InvokeContractArgs) -> Result<Self, Self::Error> {
        if call.function_name.0.as_slice() != FUNCTION.as_bytes() {
            return Err(NotATransfer::Function);
        }
        let [
            ScVal::Address(from),
            ScVal::Address(to),
            ScVal::I128(amount),
        ] = call.args.as_slice()
        else {
            return Err(NotATransfer::Arguments);
        };
        Ok(Self {
            token: call.contract_address.clone(),
            from: from.clone(),
            to: to.clone(),
            amount: amount.into(),
        })
    }
}

/// A call of any contract function.
///
/// # Panics
/// If `function` is longer than the 32 bytes of a symbol.
pub fn contract_call(
    contract: ScAddress,
    function: &'static str,
    arguments: Vec<ScVal>,
) -> InvokeContractArgs {
    InvokeContractArgs {
        contract_address: contract,
        function_name: ScSymbol(function.try_into().expect("a function name fits a symbol")),
        args: arguments.try_into().expect("fewer than 2^32 arguments"),
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::stellar::{Keypair, Network, parse_address};

    pub(in crate::authorization) fn sample() -> (Keypair, Transfer) {
        let payer = Keypair::from_seed([1; 32]);
        let transfer = Transfer {
            token: parse_address(Network::Testnet.usdc()).unwrap(),
            from: payer.sc_address(),
            to: payer.derive("shop").sc_address(),
            amount: (1 << 64) + 5,
        };
        (payer, transfer)
    }

    #[test]
    fn only_a_three_argument_transfer_is_read_back() {
        let (_, transfer) = sample();
        let call = transfer.to_call();
        assert_eq!(Transfer::try_from(&call).as_ref(), Ok(&transfer));

        let renamed = contract_call(transfer.token.clone(), "approve", call.args.to_vec());
        assert_eq!(Transfer::try_from(&renamed), Err(NotATransfer::Function));
        let longer = contract_call(
            transfer.token,
            FUNCTION,
            [call.args.to_vec(), vec![ScVal::Void]].concat(),
        );
        assert_eq!(Transfer::try_from(&longer), Err(NotATransfer::Arguments));
    }
}
