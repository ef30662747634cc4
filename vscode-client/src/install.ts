// Finds a `tiebreak` to run, or sets one up from the wheel that the extension carries.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";

export class MissingPython extends Error {}

const IS_RECENT = "import sys; sys.exit(sys.version_info < (3, 11))";
const PYTHONS = ["python3", "python", "py", "python3.14", "python3.13", "python3.12", "python3.11"];

export class Installer {
  // Programs run from here, and never from a workspace, whose files could stand in for them.
  readonly home: string;

  constructor(private readonly context: vscode.ExtensionContext) {
    this.home = context.globalStorageUri.fsPath;
  }

  run(program: string, ...args: string[]): Promise<unknown> {
    return promisify(execFile)(program, args, { cwd: this.home, maxBuffer: 1 << 26 });
  }

  private works(program: string, ...args: string[]): Promise<boolean> {
    return this.run(program, ...args).then(
      () => true,
      () => false,
    );
  }

  async server(): Promise<string> {
    await mkdir(this.home, { recursive: true });
    const configured = vscode.workspace.getConfiguration("tiebreak").get<string>("path");
    if (configured) {
      await this.run(configured, "--version");
      return configured;
    }
    return (await this.works("tiebreak", "--version")) ? "tiebreak" : this.ownServer();
  }

  private async python(): Promise<string> {
    const configured = vscode.workspace.getConfiguration("tiebreak").get<string>("python");
    for (const python of configured ? [configured] : PYTHONS) {
      if (await this.works(python, "-c", IS_RECENT)) return python;
    }
    throw new MissingPython("Tiebreak needs Python 3.11 or later, and none was found.");
  }

  private async ownServer(): Promise<string> {
    const folder = this.context.asAbsolutePath("dist");
    const wheel = join(folder, (await readdir(folder)).find((name) => name.endsWith(".whl")) ?? "tiebreak.whl");
    const environment = join(this.home, "server");
    const inside = (name: string) => join(environment, process.platform === "win32" ? "Scripts" : "bin", name);
    const [marker, checksum] = [join(environment, "wheel"), createHash("sha256").update(await readFile(wheel)).digest("hex")];
    const installed = await readFile(marker, "utf8").catch(() => "");
    if (installed === checksum && (await this.works(inside("tiebreak"), "--version"))) return inside("tiebreak");

    const python = await this.python();
    const options = { location: vscode.ProgressLocation.Notification, title: "Setting up Tiebreak" };
    await vscode.window.withProgress(options, async (progress) => {
      progress.report({ message: "creating a Python environment" });
      await this.run(python, "-m", "venv", "--clear", environment);
      progress.report({ message: "installing packages", increment: 20 });
      await this.run(inside("python"), "-m", "pip", "install", "--quiet", wheel);
      await writeFile(marker, checksum);
    });
    return inside("tiebreak");
  }
}
