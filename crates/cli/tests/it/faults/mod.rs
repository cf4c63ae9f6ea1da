//! The suites under a misbehaving network, and ended by signals. `docs/faults.md` has the method.

mod aimed;
mod fault;
mod promises;
mod seeded;
mod trial;
