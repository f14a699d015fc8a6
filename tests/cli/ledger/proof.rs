use std::fs;

use super::{sealed, unsealed, verdicts, with_runs};
use crate::support::Sandbox;

#[test]
fn each_kind_of_damage_is_named_with_its_file_and_line() {
    type Edit = fn(&mut Vec<String>);
    let edits: [(Edit, &str); 7] = [
        (|lines| lines[1] = lines[1].replace("\"ok\"", "\"wrong\""), ":2: edited"),
        (
            |lines| lines[1] = sealed(&unsealed(&lines[1]).replace("\"ok\"", "\"wrong\"")),
            ":3: it doesn't follow",
        ),
        (|lines| drop(lines.remove(2)), ":3: record 4 follows record 2"),
        (|lines| lines.swap(2, 3), ":3: record 4 follows record 2"),
        (|lines| drop(lines.drain(..2)), ":1: its beginning is missing"),
        (|lines| lines.push("{\"v\":1,\"se".into()), ":7: a bad tail"),
        (|lines| lines.insert(3, "\n".into()), ":4: bytes that are no record"),
    ];
    for (edit, finding) in edits {
        let (sandbox, files) = with_runs(&["01-01", "01-02", "01-03"]);
        sandbox.run("verify").exits(0).says("intact: 6 records").says("no checkpoint");
        let mut lines = sandbox.read(&files[0]).split_inclusive('\n').map(str::to_owned).collect();
        edit(&mut lines);
        sandbox.write(&files[0], lines.concat());
        sandbox.run("verify").exits(1).says(&format!("{}{finding}", files[0].display()));
    }
}

#[test]
fn an_edit_to_the_newest_record_stays_damage_until_it_is_undone() {
    let (sandbox, files) = with_runs(&["01-01"]);
    sandbox.write(&files[0], sandbox.read(&files[0]).replace("\"ok\"", "\"OK\""));
    sandbox.run_at("2026-01-02T04:00:00Z", "-j a -- true").exits(0);
    sandbox.run("verify").exits(1).says(":2: edited");
    sandbox.run("log").says("skipped 1 bad line");
    assert_eq!(verdicts(&sandbox), ["lost", "ok"]);
    sandbox.write(&files[0], sandbox.read(&files[0]).replace("\"OK\"", "\"ok\""));
    sandbox.run("verify").exits(0).says("intact");
}

#[test]
fn a_missing_or_shortened_month_breaks_the_next_ones_link() {
    let (sandbox, files) = with_runs(&["01-01", "01-02", "02-01"]);
    sandbox.write(
        &files[0],
        sandbox.read(&files[0]).split_inclusive('\n').take(2).collect::<String>(),
    );
    sandbox.run("verify").exits(1).says("has been shortened");
    fs::remove_file(&files[0]).unwrap();
    sandbox.run("verify").exits(1).says("is missing");
    Sandbox::new().run("verify").exits(2).says("no ledger");
}

#[test]
fn a_copy_is_fine_until_it_goes_its_own_way() {
    let (sandbox, files) = with_runs(&["01-01"]);
    let run =
        |dir| sandbox.run_at("2026-01-02T04:00:00Z", &format!("-j a --dir {dir} -- true")).exits(0);
    sandbox.shell("cp -R state copy").exits(0);
    run("state");
    sandbox.run("verify --dir copy --dir state").exits(0).says("intact: 4 records in 1 file");
    run("copy");
    sandbox.run("verify --dir copy --dir state").exits(1).says("two versions of one chain");
    fs::copy(&files[0], files[0].with_extension("sync-conflict.jsonl")).unwrap();
    sandbox.run("verify").exits(1).says("it is a copy of");
}

#[test]
fn a_checkpoint_shows_a_chain_shortened_rewritten_or_deleted() {
    for option in ["", "--json"] {
        let (sandbox, files) = with_runs(&["01-01", "02-01", "02-02"]);
        let (checkpoint, first_run) =
            (sandbox.run(&format!("checkpoint {option}")).exits(0).stdout, sandbox.read(&files[1]));
        sandbox.write("kept", checkpoint);
        let run = || sandbox.run_at("2026-02-03T04:00:00Z", "-j a -- true").exits(0);
        run();
        sandbox.run("verify --checkpoint kept").exits(0).says("covers 6 of the 8 records");
        sandbox.write(&files[1], first_run.split_inclusive('\n').take(2).collect::<String>());
        sandbox.run("verify").exits(0);
        sandbox.run("verify --checkpoint kept").exits(1).says("shortened");
        run();
        sandbox.run("verify --checkpoint kept").exits(1).says("rewritten");
        fs::remove_dir_all(sandbox.path("state")).unwrap();
        sandbox.run("verify --checkpoint kept").exits(1).says("is missing");
        sandbox.run("verify --checkpoint /dev/null").exits(2).says("holds no checkpoint");
    }
}

#[test]
fn a_file_leads_to_its_run_even_after_a_move() {
    let sandbox = Sandbox::new();
    sandbox.run("-j a -o out.txt -c 'echo one > out.txt'").exits(0);
    let id = sandbox.run("log --json").json()["run"].clone();
    sandbox.shell("mkdir kept; cp out.txt kept/moved").exits(0);
    sandbox.run("-j a -o out.txt -c 'echo two > out.txt'").exits(0);
    sandbox.run("verify out.txt kept/moved").exits(0).says("its verdict is ok");
    assert_eq!(sandbox.run("verify kept/moved --json").json()["run"], id);

    for content in ["edited\n", "one\n"] {
        sandbox.write("out.txt", content);
        sandbox
            .shell("cd kept; runwatch verify ../out.txt")
            .exits(1)
            .says("differs from what was recorded");
    }
    sandbox.write("stranger", "who made me");
    sandbox.run("verify stranger").exits(1).says("unknown");
    sandbox.run("verify absent").exits(2).says("absent");

    let ledger = &sandbox.ledger_files()[0];
    sandbox.write(ledger, sandbox.read(ledger).replacen("unknown", "cron", 1));
    sandbox.run("verify kept/moved").exits(1).says("chain is damaged");
}

#[test]
fn a_wrong_runs_file_is_proven_and_attested_only_once_accepted() {
    let sandbox = Sandbox::new();
    sandbox.run("-j a -o out.txt --min-rows 2 -c 'echo one > out.txt'").exits(123);
    sandbox.run("verify out.txt").exits(1).says("its verdict is wrong");
    sandbox.run("attest a --unsigned").exits(1).says("wasn't accepted");
    sandbox.run("accept a --once").exits(0);
    let proven = sandbox.run("verify out.txt --json").exits(0).json();
    let statement = sandbox.run("attest a --unsigned").exits(0).json();
    assert_eq!(statement["_type"], "https://in-toto.io/Statement/v1");
    assert_eq!(
        statement["subject"],
        serde_json::json!([{ "name": "out.txt", "digest": { "sha256": proven["sha256"] } }])
    );
    sandbox.run("attest a").exits(2).says("--key");
}

#[test]
fn an_emptied_file_is_not_taken_for_another_that_was_empty() {
    let sandbox = Sandbox::new();
    sandbox.run("-o out -c 'mkdir out; touch out/_SUCCESS; echo a > out/a.txt'").exits(0);
    sandbox.write("backup.sql", "");
    sandbox.run("verify backup.sql").exits(1).says("unknown");
    sandbox.run("verify out/_SUCCESS").exits(0);
}
