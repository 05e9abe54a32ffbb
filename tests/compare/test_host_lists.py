"""Lists of hosts as registries, crawlers and rankings write them."""

import pytest

from cdxtally import InputError
from cdxtally.urls.host_lists import listed_hosts, read_hosts

SIGNED_ZONE = """\
; transferred on Monday
$ORIGIN lu.
$TTL 1d
@ IN SOA ns1.dns.lu. hostmaster.dns.lu. (
serial.lu ; not an owner
        7200 3600 )
  IN NS ns1.dns.lu.
  IN TXT "a ( bracket; and more"
_dmarc IN TXT "v=DMARC1"
alpha 3600 IN NS ns1.hoster.com.
      IN 3600 NS ns2.hoster.com.
      RRSIG NS 8 2 3600 20240101000000 ( 20230101000000 1 lu.
          c2lnbmF0dXJl )
ns1.dns A 192.0.2.1
0a1b2c3d4e5f6g7h8i9j0k1l2m3n4o5p NSEC3 1 1 0 - 1a1b2c3d NS DS
ns NS ns.ns
ns.ns AAAA 2001:db8::1
$ORIGIN beta.lu.
@ NS ns1
ns1 A 192.0.2.2
"""
AB = ["alpha.lu", "beta.lu"]
CASES = {
    "signed zone": (SIGNED_ZONE, ["alpha.lu", "ns.lu", "beta.lu"]),
    "zone in capitals": (
        "$ORIGIN LU.\nALPHA NS NS1.HOSTER\nBETA NS X.ORG.\nNS1.HOSTER A 1.2.3.4",
        AB,
    ),
    "zone transfer": (
        "lu.\t60\tin\tsoa\ta.lu. b.lu. 1 2 3 4 5\nalpha.lu.\t60\tin\tns\tns.x.lu.\n"
        "beta\t60\tin\ta\t192.0.2.1\nns.x.lu.\t60\tin\ta\t192.0.2.1\n",
        AB,
    ),
    "zone of a suffix": ("$ORIGIN co.uk.\n@ NS a.nic.uk.\nbbc NS a.b.com.\n", ["bbc.co.uk"]),
    "a site's own zone": (
        "$ORIGIN a.lu.\n@ NS ns1\nns1 A 192.0.2.1\nshop CNAME x.cdn.com.\nkey TXT x\n",
        ["a.lu", "shop.a.lu"],
    ),
    "ranks": ("#pos\t#val\t#host_rev\n1\t3.1E7\tlu.alpha.www\n2\t3.0E7\tlu.beta\n", AB),
    "vertices": ("0\tlu.alpha\t5\n1\tlu.beta\t2\n2\tlu.123\t1\n", [*AB, "123.lu"]),
    "reversed words": ("com.google\nuk.co.bbc\nlu.shop\n", ["google.com", "bbc.co.uk", "shop.lu"]),
    "one brand": ("shop.lu\nshop.de\nnews.fr\n", ["shop.lu", "shop.de", "news.fr"]),
    "languages": ("de.a.org\nfr.a.org\n", ["de.a.org", "fr.a.org"]),
    "holders": ("Inhaber;Adresse\nMuster S.A.;alpha.lu\nBeispiel e.V.;beta.lu\n", AB),
    "holders with sites for names": ("Booking.com,alpha.lu\nAmazon.de,beta.lu\n", AB),
    "holders and no separator": ("Muster S.à.r.l. alpha.lu\nDr.med. Foo B.V. beta.lu\n", AB),
    "registrar first": ("reg.com;alpha.lu\nreg.com;beta.lu\n", AB),
    "servers first": ("ns1.a.com|alpha.lu\nns1.b.com|beta.lu\n", AB),
    "servers by title": ("Nameserver,Nom\na.com,alpha.lu\nb.com,beta.lu\n", AB),
    "domain before URL": (
        "URL,Nom de domaine\nhttp://a.com/,alpha.lu\nhttp://b.com/,beta.lu\n",
        AB,
    ),
    "title above": ("Export 2024;\nTitulaire;Nom\nA S.A.;alpha.lu\nB;beta.lu\n", AB),
    "line breaks": ('Who,Where,Site\nA,"1 St.Jean\nx.lu\nTown",alpha.lu\nB,"2",beta.lu\n', AB),
    "a stray quote": ('domain,note\nalpha.lu,"5 inch\nbeta.lu,x\n', AB),
    "a cell that reads like a title": ("alpha.lu,seed\nbeta.lu,seed\n", AB),
    "hosts file": ("0.0.0.0 alpha.lu\n0.0.0.0 beta.lu\n", AB),
    "one line": ("alpha.lu, beta.lu, c.lu\n", [*AB, "c.lu"]),
    "wildcards": ("http://*.alpha.lu/\n*.lu\nhttp://*.lu/\n.beta.lu\n", AB),
    "commas in URLs": ("http://alpha.lu/a,b.html\nhttp://beta.lu/c,d.html\n", AB),
}


def hosts_of(folder, text):
    (folder / "list").write_text(text, encoding="utf-8", newline="")
    return list(read_hosts(str(folder / "list")))


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("kind", CASES)
def test_each_kind_gives_its_sites(tmp_path, kind, line_end):
    text, hosts = CASES[kind]
    assert hosts_of(tmp_path, text.replace("\n", line_end)) == hosts


def test_an_empty_cell_does_not_fall_back_on_another_column(tmp_path, capsys):
    text = "alpha.lu;ns1.a.com\n;ns1.b.com\nbeta.lu;ns1.a.com\n"
    assert hosts_of(tmp_path, text) == AB
    assert "list:2: no domain" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("alpha IN NS ns1.hoster.com.\n", r"list:1: .*\$ORIGIN"),
        ("$ORIGIN lu.\n@ SOA a. b. ( 1\nalpha NS a.com.\n", "list:2: a bracket is never closed"),
        ("Muster S.A.\n", "not a list of domains"),
        ("Holder;Town\nMuster S.A.;Esch\n", "not a list of domains"),
    ],
)
def test_lists_that_cannot_be_read(tmp_path, text, said):
    with pytest.raises(InputError, match=said):
        hosts_of(tmp_path, text)


def test_a_line_of_nothing_but_quotes():
    assert list(listed_hosts("x", [b'a.lu\n""\nb.lu\n"'])) == ["a.lu", "b.lu"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('"$ORIGIN lu."\n"alpha IN NS ns.x.org."\n"  TXT ""a;("""\n"beta NS ns.x.org."\n', AB),
        ('domain,holder\nalpha.lu,"A"\rB\nbeta.lu,C\n', AB),
    ],
    ids=["a zone from a spreadsheet", "a stray CR"],
)
def test_damage_by_other_programs(text, found):
    assert list(listed_hosts("x", [text.encode()])) == found


def test_a_list_says_what_it_lacks(command, tmp_path):
    (tmp_path / "index").write_text("lu,a)/ 20200101000000 http://a.lu/ text/html 200 D 1\n")
    for text, status, said in [
        ("a.lu\n" + "none\n" * 5, 0, "hosts: 2 more lines have no domain"),
        ("# none yet\n", 0, "hosts: the list has no hosts"),
        ("a.lu\n!incomplete no more\n", 1, "hosts:2: its producer failed"),
    ]:
        (tmp_path / "hosts").write_text(text)
        assert said in command("summarize index --hosts-from hosts", status=status).err
