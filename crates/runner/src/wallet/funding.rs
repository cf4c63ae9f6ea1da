//! Test XLM, the USDC trustline, test USDC and balances.

use counterfoil_network::{Funded, RpcError};
use counterfoil_wire::stellar::{Keypair, to_decimal};
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::json;
use stellar_xdr::{
    AccountId, AlphaNum4, Asset, AssetCode4, ChangeTrustAsset, ChangeTrustOp, LedgerEntryData,
    Operation, OperationBody, PaymentOp,
};

use super::{NETWORK, Wallet, WalletError};

/// Circle's faucet for test USDC. It is a web form, so a person has to use it.
pub const FAUCET_URL: &str = "https://faucet.circle.com";

const USDC_ISSUER: &str = "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5";

/// Enough stroops for the account's reserve, a trustline's reserve and a fee.
const TRUSTLINE_XLM: i64 = 20_000_000;

/// What an account holds, in Wasit's JSON shape.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AccountStatus {
    /// The `G…` address.
    pub public_key: String,
    /// False until the account is first funded.
    pub exists: bool,
    /// XLM, then USDC if there is a trustline. An RPC cannot list other assets.
    pub balances: Vec<Balance>,
}

/// One asset's balance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Balance {
    /// `XLM` or `USDC`.
    pub code: &'static str,
    /// Absent for XLM.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<&'static str>,
    /// Whole tokens, with seven decimals.
    pub balance: String,
}

/// Where test USDC came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum UsdcSource {
    /// The sandbox minted it.
    Sandbox,
    /// The distributor account sent it.
    Distributor,
}

/// Balances in stroops. `None` is a missing account or trustline.
#[derive(Default)]
struct Holdings {
    xlm: Option<i64>,
    usdc: Option<i64>,
}

impl Wallet {
    /// Reads an account's XLM and USDC.
    pub async fn status(&self, account: &AccountId) -> Result<AccountStatus, RpcError> {
        let Holdings { xlm, usdc } = self.holdings(account).await?;
        let balances = [("XLM", None, xlm), ("USDC", Some(USDC_ISSUER), usdc)]
            .into_iter()
            .filter_map(|(code, issuer, stroops)| {
                let decimal = to_decimal(stroops?.into());
                let (whole, fraction) = decimal.split_once('.').unwrap_or((&decimal, ""));
                Some(Balance {
                    code,
                    issuer,
                    balance: format!("{whole}.{fraction:0<7}"),
                })
            });
        Ok(AccountStatus {
            public_key: account.to_string(),
            exists: xlm.is_some(),
            balances: balances.collect(),
        })
    }

    /// Asks the network's Friendbot for test XLM, which creates the account.
    pub async fn fund_xlm(&self, account: &AccountId) -> Result<Funded, WalletError> {
        let address = account.to_string();
        match &self.friendbot_url {
            Some(url) => Ok(self.rpc.fund(url, &address).await?),
            None => Err(WalletError::NoFriendbot(address)),
        }
    }

    /// Makes sure that the account exists and has a USDC trustline. True if one was added.
    pub async fn trust_usdc(&self, key: &Keypair) -> Result<bool, WalletError> {
        let holdings = self.holdings(&key.account_id()).await?;
        if holdings.xlm.unwrap_or(0) < TRUSTLINE_XLM {
            self.fund_xlm(&key.account_id()).await?;
        }
        if holdings.usdc.is_some() {
            return Ok(false);
        }
        let trust = OperationBody::ChangeTrust(ChangeTrustOp {
            line: ChangeTrustAsset::CreditAlphanum4(usdc()),
            limit: i64::MAX,
        });
        self.run(key, trust).await?;
        Ok(true)
    }

    /// Gives `stroops` of test USDC to an account that has the trustline: from the distributor if
    /// there is one, or else from the sandbox. `None` leaves only [`FAUCET_URL`].
    pub async fn fund_usdc(
        &self,
        to: &Keypair,
        stroops: i64,
        distributor: Option<&Keypair>,
    ) -> Result<Option<UsdcSource>, WalletError> {
        let is_sandbox = self.rpc.sandbox_info().await?.is_some();
        if let Some(distributor) = distributor {
            match self.holdings(&distributor.account_id()).await?.usdc {
                Some(held) if held >= stroops => {
                    let payment = OperationBody::Payment(PaymentOp {
                        destination: to.muxed_account(),
                        asset: Asset::CreditAlphanum4(usdc()),
                        amount: stroops,
                    });
                    self.run(distributor, payment).await?;
                    return Ok(Some(UsdcSource::Distributor));
                }
                // A `.env` made for the testnet names a distributor that no sandbox knows.
                None if is_sandbox => {}
                held => {
                    return Err(WalletError::TooPoor {
                        holder: format!("the distributor {}", distributor.address()),
                        held: held.unwrap_or(0).into(),
                        needed: stroops.into(),
                    });
                }
            }
        }
        if !is_sandbox {
            return Ok(None);
        }
        let mint = json!({"address": to.address(), "amount": stroops.to_string()});
        self.rpc.call::<IgnoredAny>("sandbox_mint", mint).await?;
        Ok(Some(UsdcSource::Sandbox))
    }

    async fn run(&self, source: &Keypair, body: OperationBody) -> Result<(), WalletError> {
        let operations = vec![Operation {
            source_account: None,
            body,
        }];
        self.rpc
            .submit_operations(source, operations, NETWORK)
            .await?;
        Ok(())
    }

    async fn holdings(&self, account: &AccountId) -> Result<Holdings, RpcError> {
        let keys = super::classic::ledger_keys(account);
        let mut holdings = Holdings::default();
        for entry in self.rpc.ledger_entries(&keys).await?.entries {
            match entry.data {
                LedgerEntryData::Account(account) => holdings.xlm = Some(account.balance),
                LedgerEntryData::Trustline(line) => holdings.usdc = Some(line.balance),
                _ => {}
            }
        }
        Ok(holdings)
    }
}

pub(super) fn usdc() -> AlphaNum4 {
    AlphaNum4 {
        asset_code: AssetCode4(*b"USDC"),
        issuer: USDC_ISSUER.parse().expect("a valid address"),
    }
}
