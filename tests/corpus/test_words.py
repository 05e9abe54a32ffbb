"""Which terms a URL gives."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdxtally.apps.corpus import columns, postings
from cdxtally.apps.corpus.chunks import Chunk
from cdxtally.apps.corpus.lists import ListReading
from cdxtally.apps.corpus.options import URL_PARTS, Counting
from cdxtally.apps.corpus.words import load_vocabulary
from cdxtally.execution.ranges import key_ranges, merge_spans
from cdxtally.execution.sorting import pack_run

ENGLISH = load_vocabulary("english", 3, [])
UNSTEMMED = load_vocabulary("none", 3, [])


def terms_of(url, vocabulary=ENGLISH, **counting):
    text = url if isinstance(url, bytes) else url.encode()
    setup = postings.CountingSetup(vocabulary, Counting(**counting), ListReading(), 1000)
    run = postings.read_chunk(setup, Chunk("test", 1, text + b"\n")).run
    fields = (line.split("\t") for line in run.decode().split("\n")[:-1])
    return " ".join(sorted(term for term, _, count in fields for _ in range(int(count))))


@pytest.mark.parametrize(
    ("url", "terms"),
    [
        ("https://www.bbc.co.uk/", "bbc"),
        ("http://shop.Garden.com.au", "garden"),
        ("http://red-wine.blogspot.com/", "red wine"),
        ("http://xn--caf-dma.fr/", "café"),
        ("http://192.168.1.20:8080/router", "router"),
        ("a.lu/Running_runs+RUN?topic=energy#fragment", "energi run run run topic"),
        ("http://user:secret@a.lu/wine#x", "wine"),
        ("http://a.lu/caf%C3%A9/CAF%c3%89/café/cafe%CC%81/caf%E9", "café café café café café"),
        (b"http://a.lu/caf\xe9", "café"),
        ("http://a.lu/red%20wine%2Fcheese%2520bread–milk", "bread chees milk red wine"),
        ("http://a.lu/%D0%9C%D0%BE%D1%81%D0%BA%D0%B2%D0%B0/%CC%EE%F1%EA%E2%E0", "москва"),
        ("http://a.lu/हिन्दी", "हिन्दी"),
        ("http://a.lu/100%/wine%/%zz%0Abeer", "beer wine"),
        ("http://a.lu/covid19/euro2024/b2b/2024/300x200/ref123456", "b2b covid19 euro2024"),
        ("http://a.lu/www2/d41d8cd98f00b204e9800a998ecf8427/" + "ab" * 20, ""),
        ("http://a.lu/the/pages/paging/index.html?utm_source=with", ""),
        ("http://a.lu/ox/éé/ads", ""),
    ],
)
def test_terms(url, terms):
    assert terms_of(url) == terms


@pytest.mark.parametrize(
    ("path", "terms"),
    [
        ("ClimateChange/climateChange/CLIMATE", "change change climate climate climate"),
        ("NASAMission/Covid19Response/PDFs", "covid19 mission nasa pdfs response"),
        ("Caf%C3%A9%C3%89t%C3%A9%20RedWine%2Fbeer", "beer café red wine été"),
        ("НовыйГод", "год новый"),
    ],
)
def test_splitting_by_case(path, terms):
    assert terms_of(f"http://a.lu/{path}", UNSTEMMED._replace(splits_case=True)) == terms


@pytest.mark.parametrize(
    ("tail", "terms"),
    [
        ("wine?utm_source=newsletter&amp;UTM_Medium=email&topic=beer", "beer topic wine"),
        ("wine?fbclid=IwAR-abcdef_ghijkl&gclid=Cjwkcaj", "wine"),
        ("wine;jsessionid=ABCDEFGH.server?PHPSESSID=abcdef&inside=beer", "beer inside wine"),
        ("wine-a1f9c3e7b2/dQw4w9WgXcQ?x=%22aB3dE7fG9h%22", "wine"),
        ("wine#utm_medium=email", "wine"),
        ("go?to=%2Fwine%3Futm_source%3Dnewsletter%26gclid%3Dabc%26topic%3Dbeer", "beer topic wine"),
        ("wine-acf146ad-E29B-face-a716-befe9bfe6111/cafe", "cafe wine"),
        ("HowToBeAGoodDad/euro2024/h1n1vaccine", "euro2024 h1n1vaccine howtobeagooddad"),
    ],
)
def test_dropping_tracking_tokens(tail, terms):
    vocabulary, parts = UNSTEMMED._replace(drops_tokens=True), URL_PARTS
    assert terms_of(f"http://a.lu/{tail}", vocabulary, parts=parts) == terms


@pytest.mark.parametrize(
    ("parts", "terms"),
    [
        ("subdomain", "café shop"),
        ("domain", "garden"),
        ("path", "rose"),
        ("query", "red"),
        ("fragment", "thorn why"),
        ("path fragment", "rose thorn why"),
    ],
)
def test_parts_of_a_url(parts, terms):
    url = "https://www.Shop.xn--caf-dma.garden.co.uk/rose?q=red#thorn?why"
    assert terms_of(url, load_vocabulary("none", 3, [], False), parts=parts.split()) == terms


def test_languages():
    url = "http://a.lu/les-maisons-pour-the-chevaux"
    assert terms_of(url, load_vocabulary("fr", 3, [])) == "cheval maison the"
    assert terms_of(url, load_vocabulary("none", 5, [])) == "chevaux maisons"


def test_a_language_without_a_stop_list_is_named(capsys):
    assert terms_of("http://a.lu/the/talot", load_vocabulary("finnish", 3, [])) == "talo the"
    assert "no stop list ships for finnish" in capsys.readouterr().err


def test_own_stop_words_drop_every_form(tmp_path):
    (tmp_path / "stop").write_text("# ours\r\nEnergy, CAFÉ\r\n", encoding="utf-16")
    files = [str(tmp_path / "stop")]
    url = "http://a.lu/energies/caf%C3%A9/the/wine"
    assert terms_of(url, load_vocabulary("english", 3, files)) == "wine"
    assert terms_of(url, load_vocabulary("english", 3, files, with_shipped=False)) == "the wine"


@given(st.binary(max_size=40) | st.text("%aCF2E9é/ #\r\t", max_size=30).map(str.encode))
def test_any_path_gives_clean_terms(path):
    url = b"http://a.lu/" + path.replace(b"\n", b"")
    cased = ENGLISH._replace(splits_case=True, drops_tokens=True)
    for term in f"{terms_of(url)} {terms_of(url, cased)}".split():
        assert term == term.lower()
        assert len(term) >= 3
        assert not set(term) & set('%,"=+-@')


@given(st.lists(st.text("abé", max_size=12).map(str.encode), min_size=1))
def test_texts_are_numbered_in_byte_order(texts):
    distinct, numbers = columns.numbered_by_sorting(columns.split(b" ".join(texts), b" "))
    assert distinct.to_pylist() == sorted(set(texts))
    assert distinct.take(numbers).to_pylist() == texts


@given(st.lists(st.lists(st.text("ab", min_size=1, max_size=3)), max_size=4), st.integers(1, 6))
def test_ranges_cover_the_runs_and_divide_no_term(terms, count):
    lines = [sorted(f"{term}\tx".encode() for term in some) for some in terms]
    ranges = [
        [line for batch in merge_spans(spans) for line in batch]
        for spans in key_ranges([pack_run([some]) for some in lines], count)
    ]
    everything = sorted(line for some in lines for line in some)
    assert [line for some in ranges for line in some] == everything
    assert sum(len(set(some)) for some in ranges) == len(set(everything))
