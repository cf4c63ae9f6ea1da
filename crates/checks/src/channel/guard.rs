//! The guard in front of every check that can end a channel.

use counterfoil_record::SkipKind;

use super::state::advertised;
use crate::case::Case;
use crate::verdict::Verdict;

/// Requires the opt-in, and a named channel that is the advertised one.
pub(super) fn permitted(case: &Case<'_>) -> Result<(), Verdict> {
    let advertised = advertised(case)?.channel.to_string();
    let options = &case.options().channel;
    let naming = format!("--destructive-channel {advertised}");
    let missing = match (options.allow_destructive, &options.destructive_channel) {
        (true, Some(named)) if *named == advertised => return Ok(()),
        (_, Some(named)) if *named != advertised => {
            return Err(skip(format!(
                "--destructive-channel names {named}, but the seller advertises {advertised}"
            )));
        }
        (true, _) => naming,
        (false, Some(_)) => "--allow-destructive".to_owned(),
        (false, None) => format!("--allow-destructive and {naming}"),
    };
    Err(skip(format!(
        "it can end the channel, so it needs {missing}"
    )))
}

pub(super) fn skip(reason: impl std::fmt::Display) -> Verdict {
    Verdict::skip(SkipKind::NotApplicable, reason)
}
