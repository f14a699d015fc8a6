//! `cargo bench [NAME...]`: times runwatch beside its peers. `BENCH_SCALE=0.1` shrinks the inputs.

mod files;
mod harness;
mod history;
mod inputs;
mod ledgers;

fn main() {
    let bench = harness::Bench::from_arguments();
    files::run(&bench);
    history::run(&bench);
}
