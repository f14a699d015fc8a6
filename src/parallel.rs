//! Sharing work out among the cores.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

/// Reading a ledger is bound by memory and disk well before this.
const MOST_THREADS: usize = 8;

/// Calls `work` with each item, in no certain order.
pub fn for_each<T: Send>(items: impl ExactSizeIterator<Item = T> + Send, work: impl Fn(T) + Sync) {
    for_each_on(MOST_THREADS, items, work)
}

pub fn for_each_on<T: Send>(
    most_threads: usize,
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    let threads = match items.len() {
        0 | 1 => 1,
        count => {
            thread::available_parallelism().map_or(1, usize::from).min(most_threads).min(count)
        }
    };
    let items = Mutex::new(items);
    let share = || std::iter::from_fn(|| lock(&items).next()).for_each(&work);
    thread::scope(|scope| {
        for _ in 1..threads {
            // Without the thread, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, share);
        }
        share();
    });
}

/// The result of `work` for each item, in the items' order.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    for_each(items.iter().zip(&mut results), |(item, result)| *result = Some(work(item)));
    results.into_iter().flatten().collect()
}

/// A thread's panic reaches the caller when the work ends, so poison says nothing new.
pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
