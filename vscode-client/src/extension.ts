// Starts the language server and shows its results. All analysis is the server's.
import * as vscode from "vscode";
import { type ExecuteCommandSignature, LanguageClient, State } from "vscode-languageclient/node";
import { Installer, MissingPython } from "./install";
import { type Status, StatusBar } from "./status";
import { type Item, Tree } from "./tree";

const FILES = "**/*.{css,scss,sass,less,html,htm,xhtml,jinja,jinja2,j2,djhtml,njk,twig,php,erb,js,jsx,ts,tsx,mjs,cjs,mts,vue,svelte}";

const settings = () => vscode.workspace.getConfiguration().get<object>("tiebreak");

/** Settings that name a program belong to the machine, so a remote window keeps them on a tab of their own. */
function openSetting(query: string): Thenable<unknown> {
  return vscode.commands.executeCommand(`workbench.action.open${vscode.env.remoteName ? "Remote" : ""}Settings`, { query });
}

class Extension {
  private readonly log = vscode.window.createOutputChannel("Tiebreak");
  private readonly status = new StatusBar();
  private readonly changes = new Tree("tiebreak.changes", () => this.items("tiebreak/changes"));
  private readonly loadOrder = new Tree("tiebreak.loadOrder", () => this.items("tiebreak/loadOrder"));
  private readonly installer: Installer;
  private client?: LanguageClient;
  private report?: vscode.WebviewPanel;
  private turn = Promise.resolve();
  private hasOfferedBrowser = false;

  constructor(context: vscode.ExtensionContext) {
    this.installer = new Installer(context);
    context.subscriptions.push(
      this.log,
      this.status,
      this.changes,
      this.loadOrder,
      vscode.commands.registerCommand("tiebreak.restart", () => this.restart()),
      vscode.commands.registerCommand("tiebreak.showLog", () => this.log.show()),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.restart()),
      vscode.workspace.onDidSaveTextDocument(() => this.loadOrder.refresh()),
      vscode.workspace.onDidChangeConfiguration((event) => {
        if (["path", "python"].some((name) => event.affectsConfiguration(`tiebreak.${name}`))) void this.restart();
        else if (event.affectsConfiguration("tiebreak") && this.client?.isRunning())
          void this.client.sendNotification("workspace/didChangeConfiguration", { settings: { tiebreak: settings() } });
      }),
    );
  }

  restart(): Promise<void> {
    return (this.turn = this.turn.then(() => this.stop()).then(() => this.start().catch((error: Error) => this.fail(error))));
  }

  async stop(): Promise<void> {
    await this.client?.dispose(5000).catch(() => undefined);
    this.client = undefined;
  }

  private async start(): Promise<void> {
    this.status.reset("starting", "Starting");
    this.hasOfferedBrowser = false;
    const command = await this.installer.server();
    const client = new LanguageClient(
      "tiebreak",
      "Tiebreak",
      { command, args: ["lsp"], options: { cwd: this.installer.home } },
      {
        documentSelector: [{ scheme: "file", pattern: FILES }],
        outputChannel: this.log,
        initializationOptions: () => ({
          ...settings(),
          trusted: vscode.workspace.isTrusted,
          showsStatus: true,
        }),
        middleware: { executeCommand: (name, args, next) => this.execute(name, args, next) },
      },
    );
    client.onNotification("tiebreak/status", (status: Status) => {
      this.status.update(status);
      if (status.state === "capturing") return;
      this.changes.refresh();
      this.loadOrder.refresh();
      if (status.state === "failed") this.log.appendLine(status.message);
      if (status.state === "no-browser") void this.offerBrowser(command, status.message);
    });
    client.onDidChangeState(({ newState }) => newState === State.Stopped && this.status.reset("failed", "The server has stopped"));
    await (this.client = client).start();
    this.loadOrder.refresh();
  }

  private async items(method: string): Promise<Item[]> {
    return this.client?.isRunning() ? this.client.sendRequest<Item[]>(method, {}) : [];
  }

  private async execute(name: string, args: unknown[], next: ExecuteCommandSignature): Promise<void> {
    if (name === "tiebreak.showChanges") return this.changes.reveal(args.join("#"));
    const given = typeof args[0] === "string" ? args : [await this.subject()];
    if (given[0] === undefined) return;
    const result: unknown = await next(name, given);
    if (name === "tiebreak.report" && typeof result === "string") this.showReport(result);
  }

  /** What a command from the palette is about: the file in front, or else a folder. */
  private async subject(): Promise<string | undefined> {
    const active = vscode.window.activeTextEditor?.document.uri;
    if (active && vscode.workspace.getWorkspaceFolder(active)) return active.toString();
    const folders = vscode.workspace.workspaceFolders ?? [];
    const folder = folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0];
    return (folder?.uri ?? (folders.length ? undefined : active))?.toString();
  }

  private showReport(html: string): void {
    if (!this.report) {
      const options = { enableScripts: true, localResourceRoots: [] };
      this.report = vscode.window.createWebviewPanel("tiebreak.report", "Style changes", vscode.ViewColumn.Beside, options);
      this.report.onDidDispose(() => (this.report = undefined));
    }
    this.report.webview.html = html;
    this.report.reveal();
  }

  private async offerBrowser(server: string, message: string): Promise<void> {
    if (this.hasOfferedBrowser) return;
    this.hasOfferedBrowser = true;
    this.log.appendLine(message);
    const download = vscode.workspace.getConfiguration("tiebreak").get("browser") ? [] : ["Download Chromium"];
    const choice = await vscode.window.showWarningMessage(`Tiebreak: ${message}`, ...download, "Choose a Browser");
    if (choice === "Choose a Browser") await openSetting("tiebreak.browser");
    if (choice !== "Download Chromium") return;
    const options = { location: vscode.ProgressLocation.Notification, title: "Downloading Chromium" };
    await vscode.window.withProgress(options, () => this.installer.run(server, "install-browser")).then(
      () => this.restart(),
      (error: Error) => this.fail(error),
    );
  }

  private fail(error: Error): void {
    this.log.appendLine(error.message);
    this.status.reset("failed", error.message);
    const actions: Record<string, () => unknown> =
      error instanceof MissingPython
        ? {
            "Get Python": () => vscode.env.openExternal(vscode.Uri.parse("https://www.python.org/downloads/")),
            "Choose a Python": () => openSetting("tiebreak.python"),
          }
        : { "Show the Log": () => this.log.show(), "Try Again": () => this.restart() };
    const lastLine = error.message.trim().split("\n").at(-1) ?? "";
    const text = error instanceof MissingPython ? lastLine : `Tiebreak could not be set up: ${lastLine}`;
    void vscode.window.showErrorMessage(text, ...Object.keys(actions)).then((choice) => choice && actions[choice]?.());
  }
}

let extension: Extension | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  extension = new Extension(context);
  await extension.restart();
}

export async function deactivate(): Promise<void> {
  await extension?.stop();
}
