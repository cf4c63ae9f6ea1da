//! Tests of the chain view and seals.

mod real_data;
mod seals;
