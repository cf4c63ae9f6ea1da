//! Progress notifications for one call.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::mpsc;
use tokio::time::timeout;

/// A run can wait minutes for an expiry, and clients give up on a call that stays silent.
const HEARTBEAT: Duration = Duration::from_secs(10);

/// Takes messages without blocking. They are dropped if the client asked for none.
#[derive(Clone)]
pub(super) struct Reporter(mpsc::UnboundedSender<String>);

impl Reporter {
    pub(super) fn tell(&self, message: impl Into<String>) {
        let _ = self.0.send(message.into());
    }
}

/// Does the work, and has sent all that it reported before returning.
pub(super) async fn reporting<T, F: Future<Output = T>>(
    context: &RequestContext<RoleServer>,
    work: impl FnOnce(Reporter) -> F,
) -> T {
    let (sender, mut messages) = mpsc::unbounded_channel();
    let forward = async move {
        let Some(token) = context.meta.get_progress_token() else {
            return;
        };
        let mut message = String::new();
        for count in 1u32.. {
            match timeout(HEARTBEAT, messages.recv()).await {
                Ok(None) => return,
                Ok(Some(news)) => message = news,
                Err(_) => {}
            }
            let news = ProgressNotificationParam::new(token.clone(), count.into());
            let sent = context.peer.notify_progress(news.with_message(&message));
            if sent.await.is_err() {
                return;
            }
        }
    };
    tokio::join!(work(Reporter(sender)), forward).0
}
