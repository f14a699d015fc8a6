use super::last_run;
use crate::support::Sandbox;

const PATH: &str = ".config/runwatch/runwatch.toml";

#[test]
fn a_declared_job_has_its_directory_environment_date_and_defaults() {
    let sandbox = Sandbox::new();
    sandbox.write("work/.keep", "");
    sandbox.write(
        PATH,
        r#"
        [defaults]
        min_rows = 5
        quiet = true
        env = { A = "a", B = "b" }
        [jobs.export]
        command = ["sh", "-c", "echo $A$B ${date} | tee $0", "out-{date}.txt"]
        output = "out-{date}.txt"
        cwd = "~/work"
        min-rows = 1
        quiet = false
        env.B = 2
        [jobs.strict]
        shell = "echo one > one.txt"
        outputs = ["one.txt"]
        "#,
    );
    assert_eq!(sandbox.run_at("2026-05-04T12:00:00Z", "run export").exits(0).stdout, "a2\n");
    assert!(sandbox.path("work/out-2026-05-04.txt").exists());
    assert_eq!(last_run(&sandbox)["job"], "export");
    sandbox.run("run strict").exits(123).says("5");
    sandbox.run("run exprot").exits(125).says("did you mean export");
}

#[test]
fn an_output_can_have_checks_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.write(
        PATH,
        r#"
        [jobs.a]
        shell = "echo x > short.txt; echo x > long.txt"
        [[jobs.a.output]]
        path = "short.txt"
        [[jobs.a.output]]
        path = "long.txt"
        min_rows = 2
        "#,
    );
    sandbox.run("run a").exits(123).says("long.txt").never_says("short.txt");
}

#[test]
fn a_mistake_names_its_line_and_key_and_stops_only_its_job() {
    for (line, cause) in [
        ("timout = '1h'", "timout: unknown key; did you mean timeout?"),
        ("timeout = 'soon'", "timeout: expected a duration"),
        ("lock = 'yes'", "lock: expected true or false"),
        ("dir = '/srv'", "did you mean cwd?"),
        ("skip = ['frsh']", "fresh"),
        ("timeout = 1h", "timeout: "),
        ("since = 'once'", "since: expected a time"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(PATH, format!("[jobs.before]\nshell = 'true'\n[jobs.bad]\n{line}\nshell = 'touch ran'\n[jobs.after]\nshell = 'true'\n"));
        sandbox.run("run bad").exits(125).says("runwatch.toml:4: ").says(cause);
        assert!(!sandbox.path("ran").exists());
        sandbox.run("run before").exits(0).is_silent();
        sandbox.run("run after").exits(0).is_silent();
    }
}

#[test]
fn a_file_from_windows_reads_the_same() {
    let sandbox = Sandbox::new();
    sandbox.write(PATH, "\u{feff}[jobs.a]\r\nshell = 'echo ran'\r\n");
    sandbox.run("run a").exits(0).says("ran");
}

#[test]
fn only_run_reads_the_config_and_never_from_the_working_directory() {
    let sandbox = Sandbox::new();
    sandbox.write("runwatch.toml", "[jobs.here]\nshell = 'true'");
    sandbox.run("run here").exits(125);
    sandbox.run("run here --config runwatch.toml").exits(0);
    sandbox.write(PATH, "not toml at all");
    sandbox.run("-- true").exits(0).is_silent();
}
