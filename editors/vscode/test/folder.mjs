// Projects for the tests, and the turns that an agent would play in them.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { dirname, join } from "node:path";

/** Writes files under `folder`; null deletes one. */
export function write(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = join(folder, name);
    fs.mkdirSync(dirname(file), { recursive: true });
    if (content === null) fs.rmSync(file);
    else fs.writeFileSync(file, content);
  }
}

/** A project, worked on from outside the editor. */
export class Folder {
  constructor(rig, name, files) {
    this.rig = rig;
    this.path = join(rig.home, name);
    this.write(files);
  }

  write(files) {
    write(this.path, files);
  }

  read(name) {
    const file = join(this.path, name);
    return fs.existsSync(file) ? fs.readFileSync(file, "utf8") : null;
  }

  run(program, args, input) {
    return execFileSync(program, args, { cwd: this.path, env: this.rig.env, input, encoding: "utf8", stdio: "pipe" });
  }

  fp(...args) {
    return this.run(this.rig.binary, args);
  }

  git(...args) {
    return this.run("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args]);
  }

  commit(subject) {
    this.git("add", "--all");
    this.git("commit", "-m", subject);
  }

  /** Fires the hook that setup wrote, as Claude Code would. */
  hook(event, fields) {
    const { hooks } = JSON.parse(fs.readFileSync(join(this.rig.home, ".claude/settings.json")));
    const payload = { session_id: "first-session", cwd: this.path, hook_event_name: event, ...fields };
    this.run("sh", ["-c", hooks[event][0].hooks[0].command], JSON.stringify(payload));
  }

  /** `work` is the files to write, or a function. */
  turn(prompt, work, session_id = "first-session") {
    this.hook("UserPromptSubmit", { prompt, session_id });
    if (typeof work === "function") work();
    else this.write(work);
    this.hook("Stop", { session_id });
  }

  step(tool_name, tool_input, files) {
    this.write(files);
    this.hook("PostToolBatch", { tool_calls: [{ tool_name, tool_input }] });
  }
}
