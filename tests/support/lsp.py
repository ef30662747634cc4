"""An LSP client that talks to a real server process over stdio."""

import json
import re
import subprocess
import threading
import time
from itertools import count
from pathlib import Path

from tests.support.projects import TIEBREAK

PULL = {"textDocument": {"diagnostic": {}}, "workspace": {"diagnostics": {"refreshSupport": True}}}


class Editor:
    def __init__(self, root, capabilities=None, options=None, command=(*TIEBREAK, "lsp"), folders=None, **process):
        self.root = Path(root)
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **process)
        self.pushed, self.answers, self.heard, self.texts = {}, {}, [], {}
        self._ids, self._changed, self._writing = count(1), threading.Condition(), threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()
        params = {
            "processId": None,
            "rootUri": self.uri_for(self.root),
            "workspaceFolders": [{"uri": self.uri_for(each), "name": each.name} for each in folders or [self.root]],
            "capabilities": {"window": {"workDoneProgress": True}, **(capabilities or {})},
            "initializationOptions": options,
        }
        self.capabilities = self.request("initialize", params)["capabilities"]
        self.notify("initialized", {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            if self.process.poll() is None:
                self.request("shutdown", None)
                self.notify("exit", None)
                assert self.process.wait(20) == 0
        finally:
            self.process.kill()

    def _listen(self):
        stream, length = self.process.stdout, 0
        while line := stream.readline():
            if line.lower().startswith(b"content-length"):
                length = int(line.split(b":")[1])
            elif not line.strip():
                self._take(json.loads(stream.read(length)))

    def _take(self, message):
        with self._changed:
            if "method" not in message:
                self.answers[message["id"]] = message
            elif message["method"] == "textDocument/publishDiagnostics":
                self.pushed[message["params"]["uri"]] = message["params"]["diagnostics"]
            else:
                self.heard.append(message)
            self._changed.notify_all()
        if "method" in message and "id" in message:
            self.send({"id": message["id"], "result": [{}] if message["method"] == "workspace/configuration" else None})

    def send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        with self._writing:
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
            self.process.stdin.flush()

    def notify(self, method, params):
        self.send({"method": method, **({} if params is None else {"params": params})})

    def start_request(self, method, params):
        self.send(
            {"id": (number := next(self._ids)), "method": method, **({} if params is None else {"params": params})}
        )
        return number

    def request(self, method, params, timeout=120):
        number = self.start_request(method, params)
        answer = self.wait(lambda: self.answers.pop(number, None), timeout)
        assert "error" not in answer, answer
        return answer.get("result")

    def wait(self, condition, timeout=30):
        with self._changed:
            result = self._changed.wait_for(condition, timeout)
        assert result, f"timed out; last heard: {self.heard[-5:]}; pushed: {str(self.pushed)[:3000]}"
        return result

    def uri_for(self, path):
        return path.as_uri()

    def uri(self, path):
        return self.uri_for(self.root / path)

    def document(self, path):
        return {"textDocument": {"uri": self.uri(path)}}

    def open(self, path):
        self.texts[path] = (self.root / path).read_bytes().decode()
        item = {"uri": self.uri(path), "languageId": path.rpartition(".")[2], "version": 0, "text": self.texts[path]}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def position(self, path, offset):
        text = self.texts[path]
        before = text[text.rfind("\n", 0, offset) + 1 : offset]
        is_utf8 = self.capabilities.get("positionEncoding") == "utf-8"
        column = len(before.encode()) if is_utf8 else len(before.encode("utf-16-le")) // 2
        return {"line": text.count("\n", 0, offset), "character": column}

    def change(self, path, start, end, new):
        change = {"range": {"start": self.position(path, start), "end": self.position(path, end)}, "text": new}
        self.texts[path] = self.texts[path][:start] + new + self.texts[path][end:]
        item = {"uri": self.uri(path), "version": next(self._ids)}
        return {"textDocument": item, "contentChanges": [change]}

    def splice(self, path, start, end, new):
        self.notify("textDocument/didChange", self.change(path, start, end, new))

    def type(self, path, old, new):
        start = self.texts[path].index(old)
        self.splice(path, start, start + len(old), new)

    def save(self, path):
        (self.root / path).write_bytes(self.texts[path].encode())
        self.notify("textDocument/didSave", self.document(path))

    def at(self, method, path, needle, **more):
        position = self.position(path, self.texts[path].index(needle) + 1)
        return self.request(f"textDocument/{method}", {**self.document(path), "position": position, **more})

    def hover(self, path, needle):
        return self.at("hover", path, needle)["contents"]["value"]

    def actions(self, path, diagnostic):
        params = {**self.document(path), "range": diagnostic["range"], "context": {"diagnostics": [diagnostic]}}
        return self.request("textDocument/codeAction", params)

    def offers(self, path, needle, **context):
        """The code actions with the cursor in this text, by title."""
        position = self.position(path, self.texts[path].index(needle) + 1)
        where = {"range": {"start": position, "end": position}, "context": {"diagnostics": [], **context}}
        return {each["title"]: each for each in self.request("textDocument/codeAction", self.document(path) | where)}

    def apply(self, action):
        for uri, edits in action["edit"]["changes"].items():
            path = next(path for path in self.texts if self.uri(path) == uri)
            starts = [0, *(match.end() for match in re.finditer("\n", self.texts[path]))]
            for each in reversed(edits):
                start, end = (starts[at["line"]] + at["character"] for at in each["range"].values())
                self.splice(path, start, end, each["newText"])

    def run(self, command, *arguments, timeout=120):
        return self.request("workspace/executeCommand", {"command": command, "arguments": arguments}, timeout)

    def pull(self, path, **more):
        return self.request("textDocument/diagnostic", {**self.document(path), **more})

    def shown(self, path, code):
        return [each for each in self.pushed.get(self.uri(path), []) if each["code"] == code]

    def sees(self, path, code):
        return self.wait(lambda: self.shown(path, code))

    def sees_no(self, path, code):
        self.wait(lambda: not self.shown(path, code))

    def said(self, method):
        return [each.get("params") for each in self.heard if each["method"] == method]

    def capture_after(self, action=lambda: None, timeout=30):
        """Does something, waits for the next capture to end, and returns its status and how long that took."""
        with self._changed:
            self.heard = []
        start = time.perf_counter()
        action()
        ended = self.wait(lambda: [s for s in self.said("tiebreak/status") if s["state"] != "capturing"], timeout)
        return ended[0] | {"seconds": time.perf_counter() - start}

    def first_capture(self, timeout=30):
        return self.wait(lambda: [s for s in self.said("tiebreak/status")[1:] if s["state"] != "capturing"], timeout)[0]
