//! The manual says what the binary does.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use clap::{Arg, Command, CommandFactory};
use runwatch::commands::Cli;

use crate::support::{Ran, Sandbox};

const GENERATED: &str =
    "<!-- From the definitions of --help. To update: UPDATE_DOCS=1 cargo test manual -->\n";

fn project(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

#[test]
fn the_readmes_examples_print_what_it_shows() {
    let (sandbox, readme) = (Sandbox::new(), fs::read_to_string(project("README.md")).unwrap());
    let examples: Vec<_> = readme
        .split("```console\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    assert!(examples.len() >= 2);
    for example in examples {
        let (typed, printed): (Vec<_>, Vec<_>) =
            example.lines().partition(|line| line.starts_with("$ "));
        let script: String = typed.iter().map(|line| format!("{} 2>&1\n", &line[2..])).collect();
        let ran = Ran::of(sandbox.program("sh").args(["-c", &script]).env_remove("RUNWATCH_DIR"))
            .exits(0);
        let without_id = |line: &str| line.split("runwatch show ").next().unwrap().to_owned();
        assert_eq!(
            ran.stdout.lines().map(without_id).collect::<Vec<_>>(),
            printed.into_iter().map(without_id).collect::<Vec<_>>()
        );
    }
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() {
    let pages: Vec<_> =
        fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path()).collect();
    let readme = project("README.md");
    for page in pages.iter().chain([&readme]).filter(|page| page.extension().unwrap() == "md") {
        let text = fs::read_to_string(page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next()) {
            let target = page.with_file_name(link);
            assert!(
                link.starts_with("https://") || target.exists(),
                "{link} in {}",
                page.display()
            );
        }
    }
    let readme = fs::read_to_string(readme).unwrap();
    for name in pages.iter().map(|page| page.file_name().unwrap().display()) {
        assert!(readme.contains(&format!("(docs/{name})")), "{name}");
    }
}

#[test]
fn the_reference_has_every_command_and_option() {
    let mut cli = Cli::command();
    cli.build();
    let mut generated = format!("{GENERATED}\n## Options of a run\n{}", options(&cli, None));
    for command in cli.get_subcommands().filter(|command| command.get_name() != "help") {
        let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
        let about = about
            .split("\n\n")
            .map(|it| format!("{}.", it.trim_end_matches('.')))
            .collect::<Vec<_>>()
            .join(" ");
        write!(
            generated,
            "\n## `runwatch {}`\n\n{about}\n{}",
            command.get_name(),
            options(command, Some(&cli))
        )
        .unwrap();
    }
    let path = project("docs/reference.md");
    let page = fs::read_to_string(&path).unwrap();
    let expected = format!("{}{generated}", page.split(GENERATED).next().unwrap());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &expected).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == expected,
        "docs/reference.md is out of date. {GENERATED}"
    );
}

/// A table, without the options that mean just what they do for `parent`.
fn options(command: &Command, parent: Option<&Command>) -> String {
    let is_same = |a: &Arg, b: &Arg| a.get_id() == b.get_id() && a.get_help() == b.get_help();
    let is_shared =
        |arg: &&Arg| parent.is_some_and(|it| it.get_arguments().any(|other| is_same(arg, other)));
    let listed =
        command.get_arguments().filter(|arg| !["help", "version"].contains(&arg.get_id().as_str()));
    let (shared, own): (Vec<_>, Vec<_>) = listed.partition(is_shared);
    let mut table =
        String::from(if own.is_empty() { "" } else { "\n| Argument | Meaning |\n|---|---|\n" });
    for arg in own {
        let short =
            arg.get_short().filter(|_| arg.get_long().is_some()).map(|short| format!("-{short}, "));
        let values: Vec<_> =
            arg.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
        let mut meaning =
            arg.get_help().map(ToString::to_string).unwrap_or_default().replace('|', "\\|");
        if arg.get_action().takes_values() && !values.is_empty() {
            write!(meaning, " [one of: {}]", values.join(", ")).unwrap();
        }
        writeln!(table, "| `{}{arg}` | {} |", short.unwrap_or_default(), meaning.trim()).unwrap();
    }
    let shared: Vec<_> = shared
        .iter()
        .filter(|arg| !arg.is_global_set())
        .map(|arg| format!("`--{}`", arg.get_long().unwrap()))
        .collect();
    if !shared.is_empty() {
        write!(table, "\nAs for a run: {}.\n", shared.join(", ")).unwrap();
    }
    table
}
