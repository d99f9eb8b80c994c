//! The usual homes of secrets, told by name. Every new file is asked about, so this compares
//! words where a list of patterns would try each in turn.

use std::borrow::Cow;

use crate::model::files::path;

/// Whether a file at `path` usually holds a secret, in any letter case.
pub fn is_usual_home(path: &str) -> bool {
    let path: Cow<'_, str> = match path.bytes().any(|byte| byte.is_ascii_uppercase()) {
        true => path.to_ascii_lowercase().into(),
        false => path.into(),
    };
    let (folder, name) = path::split(&path);
    let name = &*without_copy_mark(name);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    if is_template(extension) {
        return false;
    }
    is_env_file(name, stem, extension)
        || !is_source(extension)
            && (is_key(name, stem, extension)
                || is_credentials(name, stem, extension) && !is_translation(folder)
                || name.split('.').skip(1).any(|part| matches!(part, "tfstate" | "local"))
                || is_in_private_folder(folder, name))
}

/// `a (1).json` and `a copy.json` as file managers name them, `a.bak.json`, and `a.key.1`.
fn without_copy_mark(name: &str) -> Cow<'_, str> {
    let is_count = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let (stem, extension) =
        name.split_at(name.rfind('.').filter(|&at| at > 0).unwrap_or(name.len()));
    if is_count(extension.trim_start_matches('.')) && stem.contains('.') {
        return stem.into();
    }
    let counted = stem.strip_suffix(')').and_then(|stem| stem.rsplit_once(" ("));
    let original = (counted.filter(|(_, count)| is_count(count)).map(|(stem, _)| stem))
        .or_else(|| [" copy", ".bak", ".old"].iter().find_map(|mark| stem.strip_suffix(mark)));
    original.map_or(name.into(), |stem| format!("{stem}{extension}").into())
}

/// Where `credentials.json` holds the words of a login page, and `secrets.yaml` their layout.
fn is_translation(folder: &str) -> bool {
    folder.split('/').any(|name| matches!(name, "locales" | "i18n" | "translations" | "templates"))
}

fn is_template(word: &str) -> bool {
    matches!(word, "example" | "sample" | "template" | "tmpl" | "tpl" | "dist" | "j2")
}

/// Code, documents and public keys, which may be named after a secret.
#[rustfmt::skip]
fn is_source(extension: &str) -> bool {
    matches!(
        extension,
        "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "m" | "mm" | "rs" | "go" | "zig" | "nim" | "swift"
            | "java" | "kt" | "kts" | "scala" | "groovy" | "clj" | "cs" | "fs" | "vb" | "dart"
            | "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" | "vue" | "svelte"
            | "py" | "pyi" | "rb" | "php" | "pl" | "pm" | "lua" | "r" | "jl" | "ex" | "exs" | "erl"
            | "hs" | "ml" | "el" | "sh" | "bash" | "zsh" | "fish" | "ps1" | "bat" | "sql" | "tf"
            | "nix" | "proto" | "html" | "css" | "scss" | "md" | "mdx" | "rst" | "adoc" | "pub"
    )
}

#[rustfmt::skip]
fn is_env_file(name: &str, stem: &str, extension: &str) -> bool {
    let ends_in_template = |text: &str| text.rsplit(['.', '-', '_']).next().is_some_and(is_template);
    let is_variant = |base: &&str| {
        name.strip_prefix(base).is_some_and(|rest| !rest.starts_with(char::is_alphabetic))
    };
    if name.starts_with('.') && [".env", ".envrc", ".flaskenv", ".dev.vars"].iter().any(is_variant) {
        return !ends_in_template(name) && (!is_source(extension) || extension == "sh");
    }
    match extension {
        "env" | "envrc" => !ends_in_template(stem),
        "json" | "yaml" | "yml" => stem.ends_with(".env"),
        "local" | "dev" | "development" | "test" | "ci" | "qa" | "stage" | "staging" | "prod"
            | "production" | "secret" | "secrets" => stem == "env" || stem.ends_with(".env"),
        _ => false,
    }
}

#[rustfmt::skip]
fn is_key(name: &str, stem: &str, extension: &str) -> bool {
    const KINDS: [&str; 4] = ["rsa", "dsa", "ecdsa", "ed25519"];
    let is_identity = |rest: &str| rest.split(['.', '-', '_']).next().is_some_and(|kind| {
        KINDS.iter().any(|known| kind.trim_start_matches(known).bytes().all(|b| b.is_ascii_digit()))
            && kind.starts_with(char::is_alphabetic)
    });
    match extension {
        "pem" | "key" | "p8" | "pk8" | "p12" | "pkcs12" | "pfx" | "ppk" | "jks" | "jceks" | "bks"
            | "keystore" | "keytab" | "kdbx" => true,
        _ if name.strip_prefix("id_").is_some_and(is_identity) => true,
        "" => name.rsplit_once(['_', '-']).is_some_and(|(first, last)| {
            KINDS.contains(&last)
                || last == "key"
                    && (matches!(first, "deploy" | "private" | "ssh") || first.starts_with("ssh_host"))
        }),
        "asc" | "gpg" => ["private", "secret", "secring"].iter().any(|word| stem.contains(word)),
        _ => false,
    }
}

#[rustfmt::skip]
fn is_credentials(name: &str, stem: &str, extension: &str) -> bool {
    let is_named = matches!(
        name,
        ".git-credentials" | ".gitcookies" | ".netrc" | "_netrc" | ".authinfo" | ".npmrc" | ".pypirc"
            | ".pgpass" | "pgpass.conf" | ".my.cnf" | ".mylogin.cnf" | ".htpasswd" | ".renviron"
            | ".s3cfg" | ".boto" | ".passwd-s3fs" | "rclone.conf" | ".dockercfg" | ".dockerconfigjson"
            | ".vault-token" | ".vault_pass" | ".terraformrc" | "terraform.rc" | "credentials.tfrc.json"
            | ".credentials" | ".secrets" | "credentials" | "aws_credentials" | "terraform.tfvars"
            | "sa-key.json" | "gcp-key.json"
    );
    let ends_in = |word: &str| {
        stem.strip_suffix(word).is_some_and(|rest| !rest.ends_with(char::is_alphabetic))
    };
    let is_account = || {
        let stem = stem.replace(['-', '_'], "");
        ["serviceaccount", "clientsecret", "firebaseadminsdk"].iter().any(|word| stem.contains(word))
            && !stem.contains("schema")
    };
    is_named || match extension {
        "kubeconfig" => true,
        "json" if is_account() => !stem.split(['.', '-', '_']).any(is_template),
        "" | "json" | "yaml" | "yml" | "conf" if stem.starts_with("kubeconfig") || ends_in("kubeconfig") => {
            !stem.split(['.', '-', '_']).any(is_template)
        }
        "json" | "yaml" | "yml" | "toml" | "ini" | "csv" | "tfvars" => {
            let (first, variant) = stem.trim_start_matches('.').split_once('.').unwrap_or((stem, ""));
            ends_in("credentials") || ends_in("accesskeys") || ends_in("private_key")
                || matches!(first, "secrets" | ".secrets") && !is_template(variant) && variant != "schema"
        }
        _ => false,
    }
}

/// Names that say nothing by themselves, in the folder of a tool that keeps its logins there.
fn is_in_private_folder(folder: &str, name: &str) -> bool {
    let is_private = |folder: &str| match folder {
        ".ssh" => !["config", "known_hosts", "authorized_keys"].iter().any(|n| name.starts_with(n)),
        ".aws" => name.starts_with("credentials") || name.ends_with(".json"),
        ".azure" => name.contains("token") || name.starts_with("service_principal"),
        ".kube" => name.starts_with("config"),
        ".docker" => name == "config.json",
        ".gnupg" | ".envs" => true,
        _ => false,
    };
    folder.split('/').any(is_private)
        || folder.contains(".config/gcloud")
        || folder.ends_with(".config/gh") && name == "hosts.yml"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_common_spellings_are_known_in_any_case() {
        let homes = ".env .env-prod .env_local .env2 prod.env env.production app.env.staging \
            .envrc.private .flaskenv .dev.vars .dev.vars.staging cypress.env.json id_rsa id_dsa \
            id_ed25519_work id_ecdsa-sk id_rsa.work id_rsa4096 deploy_key github_rsa \
            ssh_host_rsa_key example.com.key a.pem a.p12 a.pfx a.jks a.ppk a.keystore \
            .aws/credentials a/.kube/config .docker/config.json .ssh/work .gnupg/a/b kubeconfig \
            kubeconfig-prod.yaml a.kubeconfig service-account.json serviceAccountKey.json \
            client_secret_1.apps.json credentials.json gcp-credentials.json .git-credentials \
            .pgpass _netrc secrets.toml terraform.tfstate terraform.tfstate.17.backup a.local.json \
            credentials.bak.json server.key.1 secrets.prod.yaml private_key.json terraform.tfvars";
        for path in homes.split(' ').chain(["credentials (1).json", "id_rsa (2)", "a copy.pem"]) {
            assert!(is_usual_home(path) && is_usual_home(&path.to_uppercase()), "{path}");
        }
    }

    #[test]
    fn source_files_with_like_names_are_not() {
        let sources = "env.rs keys.rs credentials.py id_rsa.pub id_rsa_parser.go .env.example \
            .ENV.SAMPLE .env-example example.env env/mod.rs credentials/index.json bin/env \
            vite-env.d.ts app.env.ts environment.yml .envoy kubeconfig.go tfstate.go main.tf \
            serviceaccount.yaml service-account.example.json credentials.json.example key.json \
            docker/config.json .docker/Dockerfile .ssh/config .ssh/work.pub Db.Local.cs id_1 \
            secrets.ts hotkey foreign_key id_rsafe locales/en/credentials.json k8s/templates/secrets.yaml \
            secrets.example.yaml lib.so.1";
        sources.split(' ').for_each(|path| assert!(!is_usual_home(path), "{path}"));
    }
}
