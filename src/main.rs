fn main() -> std::process::ExitCode {
    runwatch::commands::main(std::env::args_os().collect()).finish()
}
