//! The Counterfoil run record and its canonical form.
