//! Many runs in one process.

use tokio::sync::{Mutex, MutexGuard, SetOnce};

/// Runs take turns: two at once from one payer would collide on its sequence number, and each
/// record would hold transfers that it cannot explain.
#[derive(Default)]
pub(crate) struct Turns {
    turn: Mutex<()>,
    closing: SetOnce<()>,
}

impl Turns {
    /// Waits until no other run is going. Keep the guard for as long as this one is.
    pub(crate) async fn take(&self) -> anyhow::Result<MutexGuard<'_, ()>> {
        let turn = self.turn.lock().await;
        anyhow::ensure!(!self.closing.initialized(), "the process is ending");
        Ok(turn)
    }

    /// Completes when a run must stop: the process is ending, or `other` has completed.
    pub(crate) async fn closing_or(&self, other: impl Future<Output = ()>) {
        tokio::select! {
            () = other => {}
            _ = self.closing.wait() => {}
        }
    }

    /// Stops the run in progress, and waits until it has written its record.
    pub(crate) async fn close(&self) {
        let _ = self.closing.set(());
        drop(self.turn.lock().await);
    }
}
