//! Opening a channel to test against.

use counterfoil_wire::authorization::{envelope, sponsored_transaction};
use counterfoil_wire::channel::{self, Opening};
use counterfoil_wire::stellar::Keypair;
use stellar_xdr::{InvokeContractArgs, ScAddress, ScVal};

use super::{NETWORK, Wallet, WalletError};

impl Wallet {
    /// Deploys Counterfoil's channel contract and makes the deposit. `funder` is the key of
    /// `opening.funder`, and pays the fees.
    pub async fn open_channel(
        &self,
        funder: &Keypair,
        opening: &Opening,
    ) -> Result<ScAddress, WalletError> {
        let held = self.balance(&opening.token, &opening.funder).await?;
        if held < opening.deposit {
            return Err(WalletError::TooPoor {
                holder: format!("the funder {}", opening.funder),
                held,
                needed: opening.deposit,
            });
        }
        // The contract would open all the same, and then every close would fail.
        self.balance(&opening.token, &opening.recipient).await?;

        let code = self.rpc.ledger_entries(&[Opening::code_key()]).await?;
        let upload = code.entries.is_empty().then(Opening::upload);
        for function in upload.into_iter().chain([opening.deploy()]) {
            self.rpc
                .submit_host_function(funder, function, NETWORK)
                .await?;
        }
        Ok(opening.address(NETWORK))
    }

    async fn balance(&self, token: &ScAddress, holder: &ScAddress) -> Result<i128, WalletError> {
        let argument = [ScVal::Address(holder.clone())];
        let call = InvokeContractArgs {
            args: argument.try_into().expect("one argument fits"),
            ..channel::call(token, "balance")
        };
        let query = envelope(sponsored_transaction(call, Vec::new()));
        let simulated = self.rpc.simulate(&query).await?.ok();
        let balance = simulated.and_then(|simulated| simulated.return_value.try_into().ok());
        balance.ok_or_else(|| WalletError::CannotHold {
            holder: holder.to_string(),
            token: token.to_string(),
        })
    }
}
