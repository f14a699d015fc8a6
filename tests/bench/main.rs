//! `cargo bench [NAME...]`: times runwatch beside its peers. `BENCH_SCALE=0.1` shrinks the inputs.

mod files;
mod harness;
mod history;
mod inputs;
mod ledgers;
mod wrapping;

fn main() {
    let bench = harness::Bench::from_arguments();
    wrapping::run(&bench);
    files::run(&bench);
    history::run(&bench);
}
