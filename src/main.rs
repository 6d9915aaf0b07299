fn main() -> std::process::ExitCode {
    torchferry::cli::main()
}
