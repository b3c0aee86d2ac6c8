"""The manual's examples run, and its links, commands and names exist."""

import ast
import doctest
import inspect
import re
import shlex
from functools import cache
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt

import infra_gis
from infra_gis.cli import app

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted(
    path
    for pattern in ("*.md", "docs/*.md", "examples/*/*.md", "infra_gis/inference/weights/*.md")
    for path in ROOT.glob(pattern)
)
DASK_OPTIONS = {"--host", "--tls-ca-file", "--tls-cert", "--tls-key"}


@cache
def tokens(page):
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def fenced(page, *languages):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info in languages]


def spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def links(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens(page))
    local = (target.partition("#") for target in targets if target and "://" not in target)
    return [((page.parent / name).resolve() if name else page, anchor) for name, _, anchor in local]


def anchors(page):
    found = tokens(page)
    headings = (found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def options_by_command(command, words=()):
    own = {name for one in command.params for name in (*one.opts, *one.secondary_opts)} | {"--help"}
    found = {words: own}
    for name, each in getattr(command, "commands", {}).items():
        found |= options_by_command(each, (*words, name))
    return found


OPTIONS = options_by_command(typer.main.get_command(app))


def faults_of(line):
    """The words of an infra-gis command that it would not know."""
    words = shlex.split(line, comments=True)[1:]
    name = next(known for size in (2, 1, 0) if (known := tuple(words[:size])) in OPTIONS)
    is_group = any(other[:-1] == name for other in OPTIONS if other)
    unknown = [word for word in words[len(name) :][:is_group] if word[0] != "-"]
    typed = (word.partition("=")[0] for word in words if re.match("--?[a-z]", word))
    return unknown + [option for option in typed if option not in OPTIONS[name]]


@pytest.mark.parametrize("page", [one for one in PAGES if fenced(one, "pycon")], ids=lambda one: one.name)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest("\n".join(fenced(page, "pycon")), {}, page.name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert attempted
    assert not failed


def test_every_public_name_is_shown():
    shown = re.findall(r"infra_gis\.(\w+)", (DOCS / "python.md").read_text("utf-8"))
    assert not set(infra_gis.__all__) - set(shown)


def test_the_other_calls_fit_their_functions():
    trees = [ast.parse(code) for page in PAGES for code in fenced(page, "python")]
    calls = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)]
    ours = [call for call in calls if re.fullmatch(r"infra_gis\.\w+", ast.unparse(call.func))]
    assert ours
    for call in ours:
        signature = inspect.signature(getattr(infra_gis, call.func.attr))
        signature.bind(*call.args, **{one.arg: one.value for one in call.keywords})


def test_links_resolve():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_index_lists_every_page():
    listed = {target for target, _ in links(DOCS / "README.md")}
    assert set(DOCS.glob("*.md")) - listed == {DOCS / "README.md"}


def test_the_files_that_a_page_names_exist():
    named = {
        (page.name, name)
        for page in PAGES
        for text in (*spans(page), *fenced(page, "sh", "bat"))
        for name in re.findall(r"(?<![\w/])(?:\w+/)+\w+\.py\b", text)
    }
    assert len(named) > 50
    assert not [
        one for one in named if not any((top / one[1]).exists() for top in (ROOT, ROOT / "infra_gis"))
    ]


@pytest.mark.parametrize(
    ("line", "faults"),
    [
        ("infra-gis pavement a.ply --up=-z -o out  # --remark", []),
        ("infra-gis pci a.csv --up z", ["--up"]),
        ("infra-gis synth tunnels", ["tunnels"]),
        ("infra-gis cracks a.jpg", ["cracks"]),
    ],
)
def test_an_unknown_word_is_noticed(line, faults):
    assert faults_of(line) == faults


def test_the_commands_have_the_options_shown():
    commands = [
        (page.name, line)
        for page in PAGES
        for text in (*spans(page), *fenced(page, "sh", "bat"))
        for line in text.replace("\\\n", " ").splitlines()
        if line.startswith("infra-gis ")
    ]
    assert len(commands) > 50
    assert not [(page, line, faults) for page, line in commands if (faults := faults_of(line))]


def test_every_option_named_alone_is_a_command_s_or_a_benchmark_s():
    scripts = " ".join(path.read_text("utf-8") for path in (ROOT / "benchmarks").glob("*.py"))
    known = set().union(*OPTIONS.values(), re.findall(r'"(--[\w-]+)"', scripts), DASK_OPTIONS)
    named = {
        (page.name, option)
        for page in PAGES
        for text in spans(page)
        if text.startswith("--") or (text.split()[0],) in OPTIONS
        for option in re.findall(r"--[a-z][\w-]*", text)
    }
    assert len(named) > 100
    assert not [one for one in named if one[1] not in known]
