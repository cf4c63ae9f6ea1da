//! Asking what to test, and asking again before anything is spent.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use counterfoil_record::{Subject, Suite};
use counterfoil_runner::{Config, Forecast, forecast};
use counterfoil_wire::stellar::to_decimal;

use super::results::Results;
use super::screen::{Confirm, Move, Questions, Waiting};
use super::widgets::{BAD, DOUBTFUL, FAINT, Field, Form, STRONG, Sheet};
use super::{Session, rpc_name};
use crate::commands::suite::{self, dry_run};
use crate::environment::variable;
use crate::runs::rpc_url;
use crate::service::plan::{amount, symbol};

#[derive(clap::Args)]
struct Invocation {
    #[command(subcommand)]
    command: suite::Command,
}

pub(super) const BUYER_TITLE: &str = "Test whether a buyer can be cheated";

pub(super) fn title(suite: Suite) -> &'static str {
    match suite {
        Suite::X402 => "Test an x402 seller",
        Suite::Facilitator => "Test an x402 facilitator",
        Suite::MppCharge => "Test an MPP charge seller",
        Suite::MppChannel => "Test an MPP channel seller",
        Suite::Retry => "Test a paying client",
    }
}

pub(super) fn questions(suite: Suite, session: Arc<Session>) -> Questions {
    let fields = match suite.subject() {
        Subject::Client => client_fields(),
        _ => service_fields(suite),
    };
    Questions::new(title(suite), Form::new(fields), move |form| {
        let command = match suite {
            _ if suite.subject() == Subject::Client => {
                return Ok(Move::open(Results::of_client(form.parse(&[])?, &session)));
            }
            Suite::X402 => "test",
            other => other.as_str(),
        };
        let Invocation { command } = form.parse(&[command])?;
        let (flags, config) = command.settings();
        ensure!(
            !flags.dry_run,
            "leave out --dry-run: the dashboard always shows the cost before it spends"
        );
        let config = config?;
        config.check()?;
        Ok(begin(config, flags.out.clone(), session.clone()))
    })
}

pub(super) fn buyer_questions(session: Arc<Session>) -> Questions {
    Questions::new(BUYER_TITLE, Form::new(buyer_fields()), move |form| {
        Ok(Move::open(Results::of_buyer(form.parse(&[])?, &session)))
    })
}

fn begin(config: Config, out: Option<PathBuf>, session: Arc<Session>) -> Move {
    let has_key = config.keys.payer.is_some() || config.keys.commitment.is_some();
    if config.options.read_only || !has_key {
        return Move::open(Results::of_service(config, out, &session));
    }
    Move::open(Waiting::new("Asking the target for its price…", async {
        let question = question(&config, &forecast(config.clone()).await?);
        let agreed = move || Results::of_service(config, out, &session);
        Ok(Confirm::new(question, agreed))
    }))
}

/// What the target says comes last, so that it cannot push the rest off the screen.
fn question(config: &Config, forecast: &Forecast) -> Sheet {
    let mut sheet = Sheet::default();
    sheet.text("This run signs payments. Go ahead?", STRONG);
    sheet.gap();
    let channel = &config.options.channel;
    if let (true, Some(channel)) = (channel.allow_destructive, &channel.destructive_channel) {
        sheet.styled_field("Closes", format!("{channel}, for good"), BAD);
    }
    sheet.field("Target", &config.target);
    sheet.field("Network", &config.network);
    sheet.field("RPC", rpc_name(config.rpc_url.as_deref()));
    if let Some(payer) = &config.keys.payer {
        sheet.field("Payer", payer.address());
    }
    let (each, total) = (config.cap.per_payment(), config.cap.total());
    let (each, total) = (to_decimal(each), to_decimal(total));
    let cap = format!("{each} a payment and {total} in all, even if the price changes");
    sheet.field("Cap", cap);
    let payments = forecast.worst_case_prices;
    let times = format!("{payments} times the price, if the target takes everything");
    match &forecast.price {
        Some((price, asset)) => {
            let most = amount(price.saturating_mul(payments.into()), asset);
            sheet.field("Price", amount(*price, asset));
            sheet.styled_field("At most", format!("{most}: {times}"), STRONG);
            if symbol(asset).is_none() {
                sheet.field("Token", asset);
            }
        }
        None => sheet.styled_field("At most", times, STRONG),
    }
    if config.suite == Suite::MppChannel {
        sheet.field("And", dry_run::VOUCHERS);
    }
    if let Some(problem) = &forecast.problem {
        sheet.styled_field("Cannot pay", problem, DOUBTFUL);
    }
    sheet.gap();
    let fees = "Fees and any helper accounts also take a little of the payer's test XLM.";
    sheet.text(fees, FAINT);
    sheet
}

#[rustfmt::skip]
fn service_fields(suite: Suite) -> Vec<Field> {
    let mut fields = vec![
        Field::value("Target", "target", "The URL to test. Test only what you own or have permission to test.")
            .or("https://…").required(),
        Field::switch("Read-only", "read-only", "Run only the checks that sign nothing."),
        Field::value("Only", "only", "Check ids, with commas between them.").or("every check"),
    ];
    if suite != Suite::Facilitator {
        fields.extend([
            Field::value("Method", "method", "The HTTP method that reaches the paywall.").or("GET"),
            Field::value("Body", "body", "Sent as given, as JSON. It is not recorded."),
        ]);
    }
    fields.push(Field::value("Header", "header", "Name: value. The value is not recorded."));
    if suite == Suite::MppChannel {
        let named = |name| variable(name).unwrap_or_default();
        fields.extend([
            Field::value("Channel", "channel", "The channel that the seller should advertise.")
                .or(named("CHANNEL_CONTRACT")),
            Field::switch("Allow closing", "allow-destructive", "Also run the checks that end the channel named below."),
            Field::value("Channel to close", "destructive-channel", "The one channel that may be ended. The seller must advertise it.")
                .or(named("CHANNEL_CONTRACT_DISPOSABLE")),
        ]);
    }
    fields.extend([
        Field::value("RPC", "rpc-url", "The URL of a Stellar RPC.")
            .or(rpc_name(rpc_url(variable).as_deref())),
        Field::value("Max payment", "max-payment", "Sign no single payment above this, in whole tokens.").or("1"),
        Field::value("Max total", "max-total", "Sign no more than this in all, in whole tokens.").or("25"),
        Field::words("More flags", "Any other flags of the command, such as --out FILE or --timeout 60."),
    ]);
    fields
}

#[rustfmt::skip]
fn client_fields() -> Vec<Field> {
    vec![
        Field::command("Command", "A command that makes one purchase. It is run many times, without a shell.")
            .or("such as: node buy.js").required(),
        Field::value("URL variable", "facilitator-env", "The variable from which the client reads the facilitator's URL.")
            .or("FACILITATOR_URL"),
        Field::value("Client timeout", "client-timeout", "Seconds that the client waits for the facilitator.").or("5"),
        Field::words("More flags", "Any other flags of `counterfoil retry test`, such as --jobs 1."),
    ]
}

#[rustfmt::skip]
fn buyer_fields() -> Vec<Field> {
    vec![
        Field::command("Command", "A command that buys {url}, or TARGET_URL, once. It is run many times, without a shell.")
            .or("such as: node buy.mjs {url}").required(),
        Field::value("Budget", "budget", "The most that the client is set to spend on one purchase, in whole USDC.").or("none"),
        Field::value("Protocol", "protocol", "x402 or mpp.").or("x402"),
        Field::value("Network", "network", "stellar:testnet, eip155:84532, or Solana's devnet.").or("stellar:testnet"),
        Field::value("Only", "only", "Check ids, with commas between them.").or("every check"),
        Field::words("More flags", "Any other flags of `counterfoil buyer test`, such as --key signer.key."),
    ]
}
