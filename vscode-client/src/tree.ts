import * as vscode from "vscode";
import type { Location } from "vscode-languageclient";

export interface Item {
  id?: string;
  label: string;
  description?: string;
  tooltip?: string;
  icon: string;
  location?: Location | null;
  children?: Item[];
}

const FEW = 3; // top-level items that start expanded

/** A view of items that the server sends. */
export class Tree implements vscode.TreeDataProvider<Item>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view: vscode.TreeView<Item>;
  private roots: Item[] = [];

  constructor(
    id: string,
    private readonly fetch: () => Promise<Item[]>,
  ) {
    this.view = vscode.window.createTreeView(id, { treeDataProvider: this, showCollapseAll: true });
  }

  refresh(): void {
    this.changed.fire();
  }

  async reveal(id: string): Promise<void> {
    const item = (await this.getChildren()).find((each) => each.id === id);
    if (item) await this.view.reveal(item, { expand: 2, focus: true });
  }

  async getChildren(item?: Item): Promise<Item[]> {
    return item ? (item.children ?? []) : (this.roots = await this.fetch());
  }

  getParent(): undefined {
    return undefined; // only top-level items are ever revealed
  }

  getTreeItem(item: Item): vscode.TreeItem {
    const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;
    const isOpen = this.roots.length <= FEW && this.roots.includes(item);
    const shown = new vscode.TreeItem(item.label, !item.children?.length ? None : isOpen ? Expanded : Collapsed);
    Object.assign(shown, { id: item.id, description: item.description, tooltip: item.tooltip });
    shown.iconPath = new vscode.ThemeIcon(item.icon);
    if (item.location) {
      const { start, end } = item.location.range;
      const selection = new vscode.Range(start.line, start.character, end.line, end.character);
      shown.command = { title: "Open", command: "vscode.open", arguments: [vscode.Uri.parse(item.location.uri), { selection }] };
    }
    return shown;
  }

  dispose(): void {
    this.view.dispose();
    this.changed.dispose();
  }
}
