//! Token amounts: base units on the wire, decimals for people.

/// Decimal places of every Stellar Asset Contract, USDC and XLM among them.
pub const DECIMALS: u32 = 7;

const UNIT: u128 = 10u128.pow(DECIMALS);

/// Why text is not an amount.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidAmount {
    /// Something other than digits where base units belong.
    #[error("not a whole number of base units")]
    NotAnInteger,
    /// Something other than digits and one decimal point.
    #[error("not a decimal number such as 0.25")]
    NotADecimal,
    /// Finer than one base unit.
    #[error("more than {DECIMALS} decimal places")]
    TooPrecise,
    /// Beyond the range of a token amount.
    #[error("too large for a 128-bit amount")]
    TooLarge,
}

/// Parses base units: ASCII digits alone, with no sign, point or space. Zero is allowed.
pub fn parse_amount(text: &str) -> Result<i128, InvalidAmount> {
    if text.is_empty() || !all_digits(text) {
        return Err(InvalidAmount::NotAnInteger);
    }
    text.parse().map_err(|_| InvalidAmount::TooLarge)
}

/// Converts whole tokens, such as `0.01`, to base units.
pub fn from_decimal(text: &str) -> Result<i128, InvalidAmount> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if whole.len() + fraction.len() == 0 || !all_digits(whole) || !all_digits(fraction) {
        return Err(InvalidAmount::NotADecimal);
    }
    let (fraction, places) = (fraction.trim_end_matches('0'), DECIMALS as usize);
    if fraction.len() > places {
        return Err(InvalidAmount::TooPrecise);
    }
    parse_amount(&format!("{whole}{fraction:0<places$}"))
}

/// Writes base units as whole tokens, without trailing zeros.
pub fn to_decimal(amount: i128) -> String {
    let sign = if amount < 0 { "-" } else { "" };
    let (units, places) = (amount.unsigned_abs(), DECIMALS as usize);
    let text = format!("{sign}{}.{:0places$}", units / UNIT, units % UNIT);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base_units_are_digits_alone() {
        assert_eq!(parse_amount("100000"), Ok(100_000));
        for wrong in ["", "+1", "-1", "0.01", " 1", "1e3", "0x10", "١"] {
            assert_eq!(
                parse_amount(wrong),
                Err(InvalidAmount::NotAnInteger),
                "{wrong}"
            );
        }
        assert_eq!(
            parse_amount(&u128::MAX.to_string()),
            Err(InvalidAmount::TooLarge)
        );
    }

    #[test]
    fn decimals_convert_both_ways() {
        for (text, units) in [
            ("0", 0),
            ("0.0000001", 1),
            ("0.01", 100_000),
            ("20", 200_000_000),
        ] {
            assert_eq!(from_decimal(text), Ok(units));
            assert_eq!(to_decimal(units), text);
        }
        assert_eq!(from_decimal(&to_decimal(i128::MAX)), Ok(i128::MAX));
        assert_eq!(from_decimal(".50000000"), Ok(5_000_000));
        assert_eq!(to_decimal(-5_000_000), "-0.5");
        assert_eq!(from_decimal("0.00000001"), Err(InvalidAmount::TooPrecise));
        for wrong in ["", ".", "1.2.3", "1,5", "-1"] {
            assert_eq!(
                from_decimal(wrong),
                Err(InvalidAmount::NotADecimal),
                "{wrong}"
            );
        }
    }
}
