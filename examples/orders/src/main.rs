fn main() -> std::process::ExitCode {
    orders::server().run()
}
