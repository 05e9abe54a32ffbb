"""The command line of doi-visit. The work of each verb is in `verbs`."""

from collections.abc import Sequence

from cdxtally.apps.visitor.cli import flags, verbs
from cdxtally.apps.visitor.scale.config import STAGES, variable
from cdxtally.cli.options import add_jobs, add_output, positive_int, positive_seconds, web_url
from cdxtally.cli.runner import Parser, run
from cdxtally.cli.serving import add_address


def _add_sample(parser: Parser) -> None:
    sample = parser.add_verb(
        "sample",
        "Choose DOIs to visit, and write one sample a line.",
        "doi-visit sample crossref --count 1000 --mailto you@example.org > samples.jsonl",
    )
    for name, title, groups, api in (
        ("crossref", "Crossref", "member", "https://api.crossref.org"),
        ("datacite", "DataCite", "prefix", "https://api.datacite.org"),
    ):
        verb = sample.add_verb(
            name,
            f"Random DOIs from {title}, some of each {groups}.",
            f"doi-visit sample {name} --count 1000 --mailto you@example.org > samples.jsonl",
            verbs.sample_registry,
        )
        verb.set_defaults(registry=name)
        verb.add_argument(
            "--api",
            type=web_url,
            default=api,
            metavar="URL",
            help="the API's address (default: %(default)s)",
        )
        flags.add_mailto(verb)
        verb.add_argument(
            "--count",
            type=positive_int,
            metavar="N",
            help=f"how many DOIs in all (default: one round over every {groups}, "
            "or with --kafka one round after another)",
        )
        verb.add_argument(
            f"--{groups}",
            dest="only",
            action="append",
            metavar=groups.upper(),
            help=f"sample this {groups} only; may be repeated",
        )
        add_output(verb, "the samples")
        flags.add_services(verb, "send the samples to the sample topic")

    verb = sample.add_verb(
        "file",
        "The DOIs of a list, in any usual spelling, or of a table with a column 'doi'.",
        "doi-visit sample file dois.txt > samples.jsonl",
        verbs.sample_file,
    )
    flags.add_inputs(verb, "lists of DOIs")
    verb.add_argument(
        "--source",
        default="file",
        metavar="NAME",
        help="the samples' source (default: %(default)s)",
    )
    flags.add_strict(verb)
    add_output(verb, "the samples")
    flags.add_services(verb, "send the samples to the sample topic")


def _add_observe(parser: Parser) -> None:
    verb = parser.add_verb(
        "observe",
        "Follow each sample's DOI, by plain HTTP and in a browser.",
        "doi-visit observe samples.jsonl --mailto you@example.org > observations.jsonl",
        verbs.observe,
    )
    flags.add_inputs(verb, "samples, or lists of DOIs")
    flags.add_strict(verb)
    add_output(verb, "the observations")
    flags.add_visiting(verb)
    flags.add_idle_exit(verb)
    flags.add_services(verb, "work on the sample topic, as one of the group 'observation'")


def _add_extract(parser: Parser) -> None:
    verb = parser.add_verb(
        "extract",
        "Find the DOIs that the observed pages claim, and the domains on the way.",
        "doi-visit extract observations.jsonl > extractions.jsonl",
        verbs.extract,
    )
    flags.add_inputs(verb, "observations")
    add_output(verb, "the extractions")
    add_jobs(verb)
    flags.add_idle_exit(verb)
    flags.add_services(verb, "work on the observation topic, as one of the group 'extraction'")


def _add_aggregate(parser: Parser) -> None:
    verb = parser.add_verb(
        "aggregate",
        "Count extractions by prefix, by domain and by the best method for a round trip.",
        "doi-visit aggregate extractions.jsonl > aggregate.json",
        verbs.aggregate,
    )
    flags.add_inputs(verb, "extractions")
    add_output(verb, "the aggregate")
    add_jobs(verb)
    verb.add_argument(
        "--every",
        type=positive_seconds,
        metavar="SECONDS",
        help="with --kafka: go on, with this pause between aggregates (default: make one)",
    )
    flags.add_services(
        verb, "count the extractions in S3, and send the result to the analysis topic"
    )


def _add_artifact(parser: Parser) -> None:
    verb = parser.add_verb(
        "artifact",
        "Class domains by their rate of round trips, or list them.",
        "doi-visit artifact aggregate.json > content-heuristics.json\n"
        "doi-visit artifact aggregate.json --format domains > domains.txt",
        verbs.artifact,
    )
    flags.add_inputs(verb, "aggregates, which are added up")
    verb.add_argument(
        "--format",
        choices=("json", "domains", "recommended-domains"),
        default="json",
        help="the content-heuristics artifact (the default), or one domain a line",
    )
    add_output(verb)
    flags.add_services(verb, "take the newest aggregate in S3")


def _add_run(parser: Parser) -> None:
    verb = parser.add_verb(
        "run",
        "Run every stage on a list of DOIs. Run it again to resume.",
        "doi-visit run dois.txt --out-dir visit --mailto you@example.org",
        verbs.run,
    )
    flags.add_inputs(verb, "lists of DOIs, or samples")
    verb.add_argument("--out-dir", required=True, metavar="DIR", help="where the results go")
    verb.add_argument(
        "--retry-failed",
        action="store_true",
        help="visit again the DOIs that met a time-out, a network error or an error status",
    )
    flags.add_strict(verb)
    flags.add_visiting(verb)


def _add_index(parser: Parser) -> None:
    verb = parser.add_verb(
        "index",
        "Load extractions into Elasticsearch or OpenSearch.",
        "doi-visit index extractions.jsonl --url http://localhost:9200",
        verbs.index,
    )
    flags.add_inputs(verb, "extractions")
    url = variable("VISITOR_ELASTICSEARCH_URL")
    verb.add_argument(
        "--url",
        type=web_url,
        default=url,
        required=not url,
        help="the server's address (default: $VISITOR_ELASTICSEARCH_URL)",
    )
    verb.add_argument(
        "--index",
        default="doi-extractions",
        metavar="NAME",
        help="the index, which is created if need be (default: %(default)s)",
    )
    flags.add_idle_exit(verb)
    flags.add_services(verb, "work on the extraction topic, as one of the group 'index'")


def _add_serve(parser: Parser) -> None:
    verb = parser.add_verb(
        "serve",
        "Offer the aggregate and the artifact over HTTP, read-only.\n\n"
        "$VISITOR_PORT, if set, is the default port.",
        "doi-visit serve visit",
        verbs.serve,
    )
    verb.add_argument(
        "path", nargs="?", metavar="PATH", help="the folder of a run, or an aggregate's file"
    )
    add_address(verb, verbs.DEFAULT_PORT)
    verb.set_defaults(port=None)
    flags.add_services(verb, "serve the newest aggregate in S3")


def _add_upkeep(parser: Parser) -> None:
    verb = parser.add_verb(
        "topics", "Create the four Kafka topics.", "doi-visit topics", verbs.topics
    )
    verb.add_argument(
        "--partitions",
        type=positive_int,
        default=100,
        metavar="N",
        help="partitions of each topic, and so the most workers of a stage (default: %(default)s)",
    )
    verb.add_argument(
        "--replicas", type=positive_int, metavar="N", help="copies (default: the broker's setting)"
    )
    flags.add_services(verb)

    verb = parser.add_verb(
        "requeue",
        "Announce a stage's records in S3 again, after Kafka has lost its messages.",
        "doi-visit requeue sample",
        verbs.requeue,
    )
    verb.add_argument("stage", choices=STAGES, help="the stage whose stored records to announce")
    flags.add_services(verb)


def build_parser() -> Parser:
    parser = Parser(
        "doi-visit",
        "Follow DOIs to their landing pages, and see whether the pages name them.",
        "doi-visit run dois.txt --out-dir visit\n"
        "doi-visit sample file dois.txt | doi-visit observe | doi-visit extract |\n"
        "  doi-visit aggregate | doi-visit artifact",
    )
    for add in (
        _add_run,
        _add_sample,
        _add_observe,
        _add_extract,
        _add_aggregate,
        _add_artifact,
        _add_index,
        _add_serve,
        _add_upkeep,
    ):
        add(parser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    return run(build_parser(), argv=argv, extra="visitor")
