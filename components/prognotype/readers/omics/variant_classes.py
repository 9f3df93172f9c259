"""Which variants change a protein, in the words of MAF, the Sequence Ontology, SnpEff, ANNOVAR and COSMIC.

Callers keep coining classes for the variants that matter most, such as ITD for FLT3's duplications. So a
variant counts unless its class is known to be silent.
"""

import re

TERM_SEPARATOR = re.compile(r"[;,&+|/]")

# Both patterns match a term in lower case, with only its letters and digits, less a final "variant".
SILENT = re.compile(
    r"""
    # The protein stays the same.
      silent | syn | (coding)?synonymous(snv|snp|coding|start|stop|substitution)? | substitutioncodingsilent
    | (start|stop)retained | incompleteterminalcodon
    # Within a gene, outside its coding sequence.
    | (conserved)?intron(ic|conserved)? | intragenic | promoter
    | [35](prime)?utr(truncation|prematurestartcodongain)? | utr[35]?(prime|deleted)? | (five|three)primeutr
    | startgained
    # Near a splice site, and not in its two essential bases.
    | splice(site)?region | splicedonor(5thbase|region) | splicepolypyrimidinetract | splicebranch
    # Between genes.
    | igr | (conserved)?intergenic(region|conserved)? | [35](prime)?flank | (five|three)primeflank
    | (up|down)stream(gene)? | regulatory(region(ablation|amplification)?)? | tfbindingsite
    | tfbs(ablation|amplification)
    # In a transcript that makes no protein. ICGC and SnpEff call a non-coding exon just "exon".
    | (linc|lnc|nc|maturemi|mi)?rna | ncrna(exonic|intronic|splicing|utr[35])
    | (noncoding|nc)(transcript)?(exon)? | exon | nmd(transcript)?
    # Remarks on the place, which come beside a class.
    | sequencefeature | transcript | codingtranscript
    # A row that says there is no variant.
    | wt | wildtype | no
    """,
    re.VERBOSE,
)
# These count too, as all others do. They only need no mention.
FAMILIAR = re.compile(
    r"""
      (conservative)?missense | nonsense | nonstop | nonsynonymous(snv|coding)? | proteinaltering
    | substitution(missense|nonsense)
    | (non)?frameshift(del|ins|deletion|insertion|(block)?substitution)?
    | (disruptive|conservative)?inframe(del|ins|deletion|insertion)
    | splicing | splicesite | splice(site)?(acceptor|donor)
    | stop(gain|gained|loss|lost) | start(loss|lost) | translationstartsite | initiatorcodon
    | transcriptablation | exonloss
    """,
    re.VERBOSE,
)


def is_silent(variant_class: str) -> bool:
    """Whether every term of a class, such as ``splice_region_variant&intron_variant``, is silent."""
    terms = _terms(variant_class)
    return bool(terms) and all(map(SILENT.fullmatch, terms))


def is_familiar(variant_class: str) -> bool:
    """Whether it is known what a class means for the protein."""
    return is_silent(variant_class) or any(map(FAMILIAR.fullmatch, _terms(variant_class)))


def _terms(variant_class: str) -> list[str]:
    terms = (re.sub(r"[\W_]", "", term) for term in TERM_SEPARATOR.split(variant_class.casefold()))
    return [re.sub(r"(?<=.)(variant|mutation)$", "", term) for term in terms if term]
