// Threads that wait for as long as the program runs, each named after what it waits on.
use std::sync::{mpsc, Condvar, Mutex, RwLock};
use std::{thread, time::Duration};

static HELD: Mutex<()> = Mutex::new(());
static WRITTEN: RwLock<()> = RwLock::new(());
static IDLE: Mutex<()> = Mutex::new(());
static WORK: Condvar = Condvar::new();

fn start(name: &str, run: impl FnOnce() + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(run).unwrap();
}

fn main() {
    let _guards = (HELD.lock(), WRITTEN.write());
    let (_sender, receiver) = mpsc::channel::<()>();

    start("mutex", || drop(HELD.lock()));
    start("rwlock", || drop(WRITTEN.read()));
    start("condvar", || drop(WORK.wait(IDLE.lock().unwrap())));
    start("channel", move || while receiver.recv().is_ok() {});
    println!("ready");
    thread::sleep(Duration::MAX);
}
