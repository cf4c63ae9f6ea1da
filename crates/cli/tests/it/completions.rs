//! `counterfoil completions`.

use crate::support::{Desk, Output};

#[test]
fn bash_completes_commands_and_their_flags() {
    let desk = Desk::new();
    desk.write("script", desk.run(&["completions", "bash"]).exits(0).stdout);
    for (words, expected) in [("keyg", "keygen\n"), ("wallet fund --am", "--amount\n")] {
        let press_tab = format!(
            r#"source ./script; COMP_WORDS=(counterfoil {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _counterfoil counterfoil "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
            echo "${{COMPREPLY[@]}}""#
        );
        let output = Output::of(desk.program("bash").args(["-c", &press_tab]));
        assert_eq!(output.exits(0).stdout, expected);
    }
}

#[test]
fn other_shells_get_a_script_and_an_unknown_one_the_list() {
    let desk = Desk::new();
    for shell in ["zsh", "fish", "elvish", "PowerShell"] {
        desk.run(&["completions", shell]).exits(0).says("keygen");
    }
    desk.run(&["completions", "csh"]).exits(2).says("zsh");
}
