//! Running copies of a client side by side.

use tokio::sync::Semaphore;

use crate::Signal;

/// Room for so many copies at once. They start in the order in which they ask.
pub struct Slots {
    free: Semaphore,
    stop: Signal,
}

impl Slots {
    /// No copy starts once `stop` is raised.
    pub fn new(count: usize, stop: &Signal) -> Self {
        Self {
            free: Semaphore::new(count.min(Semaphore::MAX_PERMITS)),
            stop: stop.clone(),
        }
    }

    /// Does `work` when there is room, unless the run has been stopped by then.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let _slot = self.free.acquire().await;
        if self.stop.is_raised() {
            return None;
        }
        Some(work.await)
    }
}
