use super::last_run;
use crate::support::Sandbox;

#[test]
fn the_default_name_is_the_scripts_and_its_first_outputs() {
    for (arguments, name) in [
        ("-- python3 etl/load.py --token abc", "load"),
        ("-o out/orders-2027-01-31.csv -- python3.11 -u etl/load.py", "load-orders"),
        ("-o 'db_{date}.sql.gz' -- ./export.sh", "export-db"),
        ("-o 'db1-*.sql.gz' -- ./export.sh", "export-db1"),
        ("-o 20270131T0430Z.tar -- ./export.sh", "export"),
        ("-o /srv/backups/2027/01/31/ -- ./export.sh", "export-backups"),
        ("-o - -- env A=1 nice -n 5 ./export.sh", "export"),
        ("-- python3 -m shop.export", "export"),
        ("-- perl -e 'print q(x.y)'", "perl"),
        ("-c 'cd /nonexistent && PASS=\"a;b\" no_dump shop | cat'", "no_dump"),
        ("-c 'KEY=$(cat private); no_dump'", "no_dump"),
        ("-- sh -ec 'true'", "true"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run(arguments);
        assert_eq!(last_run(&sandbox)["job"], name, "{arguments}");
    }
}
