//! Finds the tasks and threads that a provider has left running.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::sync::Mutex;

use tokio::runtime::{Builder, Runtime};

/// Enough to make evaluations overlap, whatever the number of cores.
const WORKERS: usize = 4;

static RUNTIME_THREADS: Mutex<BTreeSet<OsString>> = Mutex::new(BTreeSet::new());

/// Each provider gets a runtime of its own, so every task on it is that provider's.
pub fn new_runtime() -> Runtime {
    let note_thread = || {
        let id = fs::read_link("/proc/thread-self").ok().and_then(|path| path.file_name().map(OsString::from));
        if let Ok(mut threads) = RUNTIME_THREADS.lock() {
            threads.extend(id);
        }
    };
    let built = Builder::new_multi_thread().worker_threads(WORKERS).enable_all().on_thread_start(note_thread).build();
    built.expect("the system has room for a runtime")
}

/// Returns the ids of this process's threads, on Linux.
pub fn threads() -> BTreeSet<OsString> {
    fs::read_dir("/proc/self/task").into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

pub fn left_running(runtime: &Runtime, earlier_threads: &BTreeSet<OsString>) -> Vec<&'static str> {
    let ours = RUNTIME_THREADS.lock().map(|threads| threads.clone()).unwrap_or_default();
    let threads = threads().into_iter().filter(|id| !earlier_threads.contains(id) && !ours.contains(id)).count();
    [vec!["a Tokio task"; runtime.metrics().num_alive_tasks()], vec!["a thread"; threads]].concat()
}
