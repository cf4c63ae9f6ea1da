//! The id of each check, as a constant: `id::X402_06` is `X402-06`.

use std::fmt;
use std::ops::Deref;

use serde::Serialize;

pub use crate::buyer::ids::*;
pub use crate::channel::ids::*;
pub use crate::charge::ids::*;
pub use crate::facilitator::ids::*;
pub use crate::mpp::ids::*;
pub use crate::retry::ids::*;
pub use crate::x402::ids::*;

/// Stands for the check in evidence that concerns the whole run, such as an RPC that is down.
pub const WHOLE_RUN: CheckId = CheckId("RUN");

/// The id of a check. Only the catalogue makes them, so a mistyped one does not compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct CheckId(&'static str);

/// Declares the checks of one file: each one's id, and the entry that has it.
macro_rules! checks {
    ($($id:ident: $entry:expr),+ $(,)?) => {
        pub(crate) mod ids {
            use $crate::id::{CheckId, hyphenated};
            $(
                #[doc = stringify!($id)]
                pub const $id: CheckId = {
                    const TEXT: [u8; stringify!($id).len()] = hyphenated(stringify!($id));
                    CheckId::spelled(&TEXT)
                };
            )+
        }
        pub(super) const CHECKS: &[&$crate::Check] = &[$(&$entry),+];
    };
}

/// Gathers the checks of a suite's files.
macro_rules! suite {
    ($($file:ident),+ $(,)?) => {
        pub(crate) mod ids {
            $(pub use super::$file::ids::*;)+
        }
        pub(crate) const CHECKS: &[&[&$crate::Check]] = &[$($file::CHECKS),+];
    };
}

pub(crate) use {checks, suite};

impl CheckId {
    /// The id as a record spells it.
    pub const fn as_str(self) -> &'static str {
        self.0
    }

    pub(crate) const fn spelled(text: &'static [u8]) -> Self {
        match str::from_utf8(text) {
            Ok(text) => Self(text),
            Err(_) => panic!("an id is ASCII"),
        }
    }
}

pub(crate) const fn hyphenated<const LENGTH: usize>(name: &str) -> [u8; LENGTH] {
    let (mut text, mut index) = ([b'-'; LENGTH], 0);
    while index < LENGTH {
        if name.as_bytes()[index] != b'_' {
            text[index] = name.as_bytes()[index];
        }
        index += 1;
    }
    text
}

impl Deref for CheckId {
    type Target = str;

    fn deref(&self) -> &str {
        self.0
    }
}

impl fmt::Display for CheckId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

/// A record holds ids as text, since it may name checks that this build lacks.
impl PartialEq<CheckId> for String {
    fn eq(&self, id: &CheckId) -> bool {
        self == id.0
    }
}
