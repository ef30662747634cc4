import json

import pytest

from tests.support.projects import analyse, check, findings
from tiebreak.cascade.linker import Options


def order(project, page, options=None):
    analysis = analyse(project, options)
    return next([load.sheet for load in each.cascade.loads] for each in analysis.linked.pages if each.name == page)


@pytest.mark.parametrize(
    "head",
    [
        '<link rel="stylesheet" href="/css/my%20site.css?v=2#x">',
        '<LINK REL="Stylesheet" HREF="../css/my site.css">',
        '<base href="/css/"><link rel=stylesheet href="my site.css">',
        '<link rel=stylesheet href="<?= $base ?>/css/my site.css">',
        "<link rel=stylesheet href=\"{{ url_for('static', filename='css/my site.css') }}\">",
        '<template><link rel=stylesheet href="x.css"></template><link rel=stylesheet href="/css/my site.css">',
    ],
)
def test_links_as_people_write_them(head):
    assert order({"public/a/index.html": head, "public/css/my site.css": ""}, "public/a/index.html") == [
        "public/css/my site.css"
    ]


def test_imports_apply_at_every_occurrence_and_cycles_end():
    project = """
        --- index.html
        <link rel=stylesheet href=a.css><style>@import "b.css";</style>
        --- a.css
        @import url(b.css); p { top: 0 } @import "late.css";
        --- b.css
        @import "a.css";
    """
    assert order(project, "index.html") == ["b.css", "a.css", "a.css", "b.css", "index.html#1"]


def test_django_templates():
    project = """
        --- app/templates/app/base.html
        {% load static %}<html><head>{% block css %}<link rel="stylesheet" href="{% static "app/base.css" %}">{% endblock %}
        {% include "app/theme.html" %}</head>
        --- app/templates/app/theme.html
        <link rel="stylesheet" href="{% static 'app/theme.css' %}">
        --- app/templates/app/form.html
        {% extends "app/base.html" %}{% block css %}{{ block.super }}<link rel="stylesheet" href="{% static 'app/form.css' %}">{% endblock %}
        --- app/static/app/base.css
        --- app/static/app/theme.css
        --- app/static/app/form.css
    """
    assert order(project, "app/templates/app/form.html") == [
        f"app/static/app/{name}.css" for name in ("base", "form", "theme")
    ]


def test_a_link_in_a_template_branch_never_makes_a_declaration_dead():
    check("""
        --- index.html
        {% if a %}<link rel=stylesheet href=a.css>{% endif %}{% if b %}<link rel=stylesheet href=b.css>{% endif %}
        --- a.css
        .x { top: 0 }
        /*   ^^^^^^ order-sensitive */
        --- b.css
        .x { top: 1px }
    """)


def test_sheets_imported_by_scripts_come_in_module_order():
    project = """
        --- index.html
        <!doctype html><script type="module" src="/src/main.ts"></script>
        --- src/main.ts
        import("./lazy"); import "kit/kit.css"; import { App } from "./App.js"; import "@/last.css";
        // import "./gone.css"
        --- src/App.tsx
        import "./app.css"; import "kit/kit.css";
        --- src/lazy/index.js
        require("./lazy.css")
        --- src/lazy/lazy.css
        --- src/app.css
        --- src/last.css
        --- node_modules/kit/kit.css
    """
    assert order(project, "index.html") == [
        "node_modules/kit/kit.css",
        "src/app.css",
        "src/last.css",
        "src/lazy/lazy.css",
    ]


def test_css_modules_classes_are_local():
    check("""
        --- main.jsx
        import a from "./a.module.css"; import b from "./b.module.css";
        const X = () => <p className={clsx(a.box, b.wide)} />;
        --- a.module.css
        .title { top: 0 } .box { left: 0 } :global(.page) { right: 0 }
        /*                       ^^^^^^^ order-sensitive */
        /*                                                  ^^^^^^^^ dead-declaration */
        --- b.module.css
        .title { top: 1px } .wide { left: 1px } :global .page { right: 1px }
    """)


def test_vendor_lines_compete_but_only_the_users_own_get_findings():
    check(
        """
        --- vendor/kit.css
        .a { top: 0 } .a { top: 1px } .b { top: 0 }
        --- own.css
        .b { top: 1px }
        /*   ^^^^^^^^ order-sensitive */
        """,
        Options(lambda path: not path.startswith("vendor"), sheets=["vendor/kit.css", "own.css"]),
    )


def test_broken_and_remote_links_are_reported_on_the_link():
    check("""
        --- index.html
             <link rel=stylesheet href=gone.css>
        <!-- ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ unresolved-link -->
        <style>@import "//cdn.example/a.css";</style>
        <!--   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^ remote-sheet -->
    """)


def test_import_fan_out_is_bounded():
    sheets = {f"{n}.css": f'@import "{n + 1}.css"; @import "{n + 1}.css";' for n in range(40)}
    found = findings(analyse({**sheets, "40.css": ""}))
    assert "past the limit" in found[0].message


@pytest.mark.parametrize(
    ("source", "expected"), [("$x: 0;\n.a {\n  top: $x;\n}", "src/a.scss:3"), ("\n\n  left: 0", "out.css:1")]
)
def test_findings_land_on_the_source_of_built_css_unless_its_map_is_stale(source, expected):
    mapping = {"version": 3, "sources": ["src\\a.scss"], "mappings": "AACA,GACE"}
    built = ".a{top:0}.a{top:1px}\n/*# sourceMappingURL=out.css.map */"
    analysis = analyse({"out.css": built, "out.css.map": json.dumps(mapping), "src/a.scss": source})
    assert [analysis.sources.where(each.span) for each in findings(analysis) if each.code == "dead-declaration"] == [
        expected
    ]


@pytest.mark.parametrize("mappings", [";AACA,GACE", ";GACA,GACE"], ids=["clean-css", "exact"])
def test_a_map_may_count_columns_from_the_end_of_a_licence(mappings):
    mapping = {"version": 3, "sources": ["a.scss"], "mappings": mappings}
    built = "/*! Licence\n */.a{top:0}.a{top:1px}\n/*# sourceMappingURL=out.css.map */"
    analysis = analyse({"out.css": built, "out.css.map": json.dumps(mapping), "a.scss": "\n.a {\n  top: 0;\n}"})
    [dead] = [each for each in findings(analysis) if each.code == "dead-declaration"]
    assert analysis.sources.where(dead.span) == "a.scss:3"
