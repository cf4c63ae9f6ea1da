//! Telling tasks to stop.

use tokio::sync::watch;

/// A flag that is raised once and can be waited for. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Signal(watch::Sender<bool>);

impl Signal {
    /// Raises the flag.
    pub fn raise(&self) {
        self.0.send_replace(true);
    }

    /// Whether it has been raised.
    pub fn is_raised(&self) -> bool {
        *self.0.borrow()
    }

    /// The result of `work`, or `None` if the flag is raised first.
    pub async fn unless_raised<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.raised() => None,
            done = work => Some(done),
        }
    }

    /// Resolves once it has been raised.
    pub async fn raised(&self) {
        // `self` is a sender, so the channel cannot close.
        let _ = self.0.subscribe().wait_for(|raised| *raised).await;
    }
}
