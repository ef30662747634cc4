import * as vscode from "vscode";

export interface Status {
  root: string;
  state: "starting" | "ready" | "capturing" | "changed" | "failed" | "no-browser";
  message: string;
  changed: number;
}

/** One status bar item for all folders, showing the most pressing of their states. */
export class StatusBar implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("tiebreak", vscode.StatusBarAlignment.Left);
  private readonly folders = new Map<string, Status>();

  reset(state: Status["state"], message: string): void {
    this.folders.clear();
    this.show([{ root: "", state, message, changed: 0 }]);
  }

  update(status: Status): void {
    this.show([...this.folders.set(status.root, status).values()]);
  }

  private show(all: Status[]): void {
    const is = (...states: Status["state"][]) => all.some((each) => states.includes(each.state));
    const changed = all.reduce((sum, each) => sum + each.changed, 0);
    const hasFailed = is("failed", "no-browser") && !is("capturing");
    if (is("starting", "capturing")) this.item.text = `$(sync~spin) Tiebreak: ${is("starting") ? "starting" : "capturing"}`;
    else if (hasFailed) this.item.text = `$(error) Tiebreak: ${is("failed") ? "failed" : "no browser"}`;
    else if (changed) this.item.text = `$(diff) Tiebreak: ${changed} element${changed === 1 ? "" : "s"} changed`;
    else this.item.text = `$(check) Tiebreak: ${all.some((each) => each.message.startsWith("No change")) ? "no change" : "ready"}`;
    this.item.name = "Tiebreak";
    this.item.tooltip = all.map((each) => each.message).join("\n");
    this.item.backgroundColor = hasFailed ? new vscode.ThemeColor("statusBarItem.errorBackground") : undefined;
    this.item.command = hasFailed ? "tiebreak.showLog" : "tiebreak.changes.focus";
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}
