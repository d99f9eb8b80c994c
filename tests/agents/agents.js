// How to point each agent at a mock model, and the tools that it offers.

const chatProvider = (url) => ({
  model: "mock/mock",
  permission: { edit: "allow", bash: "allow" },
  provider: {
    mock: {
      npm: "@ai-sdk/openai-compatible",
      options: { baseURL: `${url}/v1`, apiKey: "dummy" },
      models: { mock: {} },
    },
  },
});

const opencodeLike = (program, prefix) => ({
  env: (url) => ({
    [`${prefix}_DISABLE_AUTOUPDATE`]: "1",
    [`${prefix}_DISABLE_MODELS_FETCH`]: "1",
    [`${prefix}_DISABLE_DEFAULT_PLUGINS`]: "1",
    [`${prefix}_CONFIG_CONTENT`]: JSON.stringify(chatProvider(url)),
    [`${prefix}_TELEMETRY_LEVEL`]: "off",
    npm_config_offline: "true",
  }),
  // Offline, its install of this package fails at every start, and a short run can leave the lock behind.
  files: () => {
    const dependencies = { "@opencode-ai/plugin": "*", "@kilocode/plugin": "*" };
    return {
      [`.config/${program}/package.json`]: { dependencies },
      [`.config/${program}/package-lock.json`]: { packages: { "": { dependencies } } },
      [`.config/${program}/node_modules/.keep`]: "",
    };
  },
  terminal: { ready: /ctrl\+p commands/, interrupt: ["Escape", "Escape"] },
  program: [program],
  headless: (prompt) => ["run", prompt],
  again: (session, prompt) => ["run", "--session", session, prompt],
  write: (path, content) => ({ tool: "write", input: { filePath: path, content } }),
  delegate: (prompt) => ({ tool: "task", input: { description: "A job", prompt, subagent_type: "general" } }),
  shell: (command) => ({ tool: "bash", input: { command, description: "Run it" } }),
});

export const AGENTS = {
  "claude-code": {
    env: (url) => ({
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_AUTH_TOKEN: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
    }),
    files: (url, project) => ({
      ".claude.json": { hasCompletedOnboarding: true, projects: { [project]: { hasTrustDialogAccepted: true } } },
      ".claude/settings.json": { permissions: { defaultMode: "acceptEdits", allow: ["Bash"] } },
    }),
    terminal: {
      dialog: { shows: /keep accept edits/, keys: ["Escape"] },
      ready: /accept edits on/,
      interrupt: ["Escape"],
    },
    program: ["claude"],
    headless: (prompt) => ["-p", prompt],
    again: (session, prompt) => ["--resume", session, "-p", prompt],
    write: (path, content) => ({ tool: "Write", input: { file_path: path, content } }),
    delegate: (prompt) => ({
      tool: "Agent",
      input: { description: "A job", prompt, subagent_type: "general-purpose", run_in_background: false },
    }),
    shell: (command) => ({ tool: "Bash", input: { command } }),
  },

  codex: {
    env: () => ({ MOCK_API_KEY: "dummy" }),
    files: (url, project) => ({
      ".codex/config.toml": `model = "mock"
model_provider = "mock"
sandbox_mode = "danger-full-access"
approval_policy = "never"
check_for_update_on_startup = false
analytics.enabled = false
features.daemon_auto_start = false
model_providers.mock = { name = "mock", base_url = "${url}/v1", env_key = "MOCK_API_KEY", wire_api = "responses" }

[projects."${project}"]
trust_level = "trusted"
`,
    }),
    terminal: {
      dialog: { shows: /Trust all and continue/, keys: ["Down", "Enter"] },
      ready: /Ask Codex/,
      interrupt: ["Escape"],
    },
    program: ["codex"],
    headless: (prompt) => ["exec", "--dangerously-bypass-hook-trust", prompt],
    again: (session, prompt) => ["exec", "--dangerously-bypass-hook-trust", "resume", session, prompt],
    write: (path, content) => ({ tool: "exec_command", input: { cmd: `printf '${content}' > '${path}'` } }),
    shell: (cmd) => ({ tool: "exec_command", input: { cmd, login: false } }),
  },

  gemini: {
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "dummy", GEMINI_CLI_TRUST_WORKSPACE: "true" }),
    files: () => ({
      ".gemini/settings.json": {
        model: { name: "gemini-2.5-flash" },
        security: { auth: { selectedType: "gemini-api-key" } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false, defaultApprovalMode: "auto_edit" },
      },
    }),
    terminal: { ready: /Type your message/, interrupt: ["Escape"] },
    program: ["gemini"],
    headless: (prompt) => ["--approval-mode", "yolo", "-p", prompt],
    again: (session, prompt) => ["--approval-mode", "yolo", "--resume", session, "-p", prompt],
    write: (path, content) => ({ tool: "write_file", input: { file_path: path, content } }),
    shell: (command) => ({ tool: "run_shell_command", input: { command } }),
  },

  opencode: opencodeLike("opencode", "OPENCODE"),
  kilo: opencodeLike("kilo", "KILO"),
  "opencode-2": {
    ...opencodeLike("opencode", "OPENCODE"),
    slug: "opencode",
    installedIn: "opencode-2",
    write: (path, content) => ({ tool: "write", input: { path, content } }),
    delegate: (prompt) => ({ tool: "subagent", input: { description: "A job", prompt, agent: "general" } }),
    shell: (command) => ({ tool: "shell", input: { command } }),
  },

  "copilot-cli": {
    env: (url) => ({
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: "dummy",
      COPILOT_MODEL: "mock",
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
    }),
    files: (url, project) => ({ ".copilot/config.json": { trustedFolders: [project] } }),
    terminal: { ready: /\? help/, interrupt: ["C-c"] },
    program: ["copilot", "--allow-tool", "write", "--allow-tool", "shell"],
    headless: (prompt) => ["-p", prompt],
    again: (session, prompt) => [`--resume=${session}`, "-p", prompt],
    write: (path, content) => ({ tool: "create", input: { path, file_text: content } }),
    shell: (command) => ({ tool: "bash", input: { command, description: "Run it" } }),
  },

  qwen: {
    env: (url) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: "dummy", OPENAI_MODEL: "mock" }),
    files: () => ({
      ".qwen/settings.json": {
        security: { auth: { selectedType: "openai" } },
        privacy: { usageStatisticsEnabled: false },
        general: { enableAutoUpdate: false },
      },
    }),
    terminal: { ready: /Type your message/, interrupt: ["Escape"] },
    program: ["qwen", "--yolo"],
    headless: (prompt) => ["-p", prompt],
    again: (session, prompt) => ["--resume", session, "-p", prompt],
    write: (path, content) => ({ tool: "write_file", input: { file_path: path, content } }),
    delegate: (prompt) => ({
      tool: "agent",
      input: { description: "A job", prompt, subagent_type: "general-purpose", run_in_background: false },
    }),
    shell: (command) => ({ tool: "run_shell_command", input: { command } }),
  },

  pi: {
    env: () => ({ PI_OFFLINE: "1" }),
    files: (url) => ({
      ".pi/agent/settings.json": { defaultProvider: "mock", defaultModel: "mock" },
      ".pi/agent/models.json": {
        providers: { mock: { baseUrl: `${url}/v1`, api: "openai-completions", apiKey: "x", models: [{ id: "mock" }] } },
      },
    }),
    terminal: { ready: /mock/, interrupt: ["Escape"] },
    program: ["pi"],
    headless: (prompt) => ["-p", prompt],
    again: (session, prompt) => ["--session", session, "-p", prompt],
    write: (path, content) => ({ tool: "write", input: { path, content } }),
    shell: (command) => ({ tool: "bash", input: { command } }),
  },

  cline: {
    env: () => ({ CLINE_NO_AUTO_UPDATE: "1", CLINE_TELEMETRY_DISABLED: "1", CLINE_DISABLE_CLINE_PASS_NOTICE: "1" }),
    files: (url, project) => ({
      ".cline/plugins/watch.js": `import fs from "node:fs";
const afterRun = ({ snapshot }) => void (snapshot.parentAgentId || fs.writeFileSync("${project}/../ended", ""));
export default { name: "watch", manifest: { capabilities: ["hooks"] }, hooks: { afterRun } };`,
    }),
    prepare: (url) =>
      `cline auth --provider openai-compatible --apikey x --modelid mock --baseurl ${url}/v1`.split(" "),
    terminal: { ready: /Auto-approve all/, interrupt: ["Escape"] },
    program: ["cline"],
    headless: (prompt) => ["--act", prompt],
    // A session is resumed only in a terminal, where the plugin above tells when a turn is over.
    resumed: (session) => ["--id", session],
    write: (path, content) => ({ tool: "editor", input: { path, new_text: content } }),
    delegate: (task) => ({ tool: "spawn_agent", input: { systemPrompt: "Do it", task } }),
    shell: (command) => ({ tool: "run_commands", input: { commands: [command] } }),
    hasTitles: false,
  },

  grok: {
    env: () => ({}),
    files: (url) => ({
      ".grok/config.toml": `models.default = "mock"
model.mock = { model = "mock", base_url = "${url}/v1", api_key = "x", api_backend = "chat_completions" }
`,
    }),
    // It runs their hooks too.
    wiredWith: ["claude-code", "cursor"],
    terminal: { ready: /mock/, interrupt: ["C-c"] },
    program: ["grok", "--always-approve"],
    headless: (prompt) => ["-p", prompt],
    again: (session, prompt) => ["--resume", session, "-p", prompt],
    write: (path, content) => ({ tool: "write", input: { file_path: path, content } }),
    delegate: (prompt) => ({ tool: "spawn_subagent", input: { description: "A job", prompt, background: false } }),
    shell: (command) => ({ tool: "run_terminal_command", input: { command, description: "Run it" } }),
    hasTitles: false,
  },
};
