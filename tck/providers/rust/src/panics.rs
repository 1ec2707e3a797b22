//! Turns a panic into the failure of the call that it happened in, or else into a crash of the provider.

use std::future::Future;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{json, Value as Json};

/// The number of the latest provider. Each has a runtime of its own, which ends when it is released.
pub static BUILT: AtomicUsize = AtomicUsize::new(0);

tokio::task_local! {
    static RAISED: Arc<Mutex<Json>>;
}

pub fn install_hook() {
    std::panic::set_hook(Box::new(|panic| {
        let payload = panic.payload();
        let text = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        let raised = format!("panic: {}", text.unwrap_or("a value that is no text"));
        let frames = Vec::from_iter(panic.location().map(|at| format!("{}:{}", in_its_crate(at.file()), at.line())));
        let noted =
            RAISED.try_with(|slot| slot.lock().map(|mut it| *it = json!({"raised": raised, "frames": frames})).is_ok());
        if noted.is_err() {
            // Tokio would swallow it, and the provider would go on without that task.
            eprintln!(
                "provider-tck: provider {} crashed\n{raised}, at {}",
                BUILT.load(Ordering::SeqCst),
                frames.concat()
            );
            std::process::exit(101);
        }
    }));
}

/// Runs a call of the provider's as a task. After a panic it gives the members `raised` and `frames`.
pub fn guarded<T: Send + 'static>(
    call: impl Future<Output = T> + Send + 'static,
) -> impl Future<Output = Result<T, Json>> {
    let slot = Arc::new(Mutex::new(json!({"raised": "panic"})));
    let task = tokio::spawn(RAISED.scope(slot.clone(), call));
    async move { task.await.map_err(|_| slot.lock().map_or(Json::Null, |raised| raised.clone())) }
}

/// Drops the folders above the crate's own, which belong to this machine.
fn in_its_crate(file: &str) -> String {
    let parts = Vec::from_iter(file.split(['/', '\\']));
    let sources = parts.iter().rposition(|part| *part == "src").unwrap_or(parts.len());
    parts[sources.saturating_sub(1)..].join("/")
}
