fn main() -> std::process::ExitCode {
    stepsight::main()
}
