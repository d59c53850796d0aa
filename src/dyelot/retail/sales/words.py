"""What the headings, statuses and row types of sales mean, in the main European languages."""

import re
import unicodedata
from typing import Literal

from dyelot.io.readers.fields import normalise_heading
from dyelot.settings import Meaning

# The first that is found in a status decides.
_STATUSES: tuple[tuple[str, Meaning], ...] = (
    (
        r"(partial|part|teil|deels|parcial|parzial)|\b(no|not|non)[ -]?(refund|return|cancel)",
        "sale",
    ),
    (r"(cancel\w*|refund|return) (request|denied|rejected|declined|window)", "sale"),
    (r"returning|not yet|(return|refund)able", "sale"),
    (r"^(return|refund|retoure|credit note)$", "return"),
    (
        r"refund|return|chargeback|charged back|revers|erstatt|retour|ruckgabe|rembours|reembols"
        r"|devuel|devol|rimbors|\breso\b|terugbetaald|aterbetal|zwro",
        "refunded",
    ),
    (
        r"cancel|\bvoid|fail|draft|trash|declin|fraud|reject|delet|abandon|expire|denied|\bquot"
        r"|\btest\b|incomplete|discard|storn|abgebrochen|abgelehnt|fehlgeschlagen|entwurf|annul"
        r"|anula|anulo|brouillon|echou|refus|rechaz|fallid|fallit|borrador|mislukt|avbr|makuler",
        "none",
    ),
    (
        r"complet|paid|pending|process|ship|deliver|fulfil|closed|open|hold|authori[sz]|approv"
        r"|confirm|accept|await|\bnew\b|sale|sold|invoiced|dispatch|posted|success|settled|ready"
        r"|pick|pack|collect|\bdone\b|\bok\b|active|transit|sent|layby|account|archiv|review"
        r"|bezahlt|abgeschlossen|versand|offen|bearbeitung|geliefert|paye|termin|expedi|livr"
        r"|cours|attente|valid|betaald|afgerond|verzonden|pagad|enviad|pagat|spedit",
        "sale",
    ),
)

RowType = Meaning | Literal["other_side", "order"]
"""`other_side` is a sale only where no row is plainly one: a payment is a till's word for a sale,
and a ledger's for money coming in. An `order` is a sale, unless invoices repeat it."""

_TYPES: tuple[tuple[str, RowType], ...] = (
    (
        r"transfer|payout|\bfees?\b|adjust|\bstock(take)?\b(?! sale)"
        r"|inventory|write.?off|damage|shrink|\bquot|estimate"
        r"|pro.?forma|delivery note|purchase (order|invoice|return|credit)|goods|\bbill\b|journal"
        r"|retrocharge|deposit|\btips?\b|\btax\b(?! invoice)"
        r"|shipping|postage|freight|gift.?(card|cert)|voucher"
        r"|tender|comment|\bvoid|cancel|ubertrag|gebuhr|anpassung|angebot|lieferschein|einkauf"
        r"|wareneingang|umlagerung|inventur|devis|transfert|frais",
        "none",
    ),
    (
        r"refund|return(?!ing)"
        r"|credit ?(note|memo)|^(credit|cn|crn|rma|ret)$|gutschrift|erstattung|retour"
        r"|ruckgabe|rucknahme|storno|avoir|rembours|reembolso|devol|abono|rimborso|^reso$"
        r"|creditnota|terugbetaling",
        "return",
    ),
    (
        r"^(sales? )?(order|bestellung|commande|pedido|ordine|bestelling|auftrag)s?$",
        "order",
    ),
    (
        r"\bsales?\b|\bsold\b|invoice|^inv$|verkauf|rechnung|^bon$|vente|facture|ticket|venta"
        r"|factura|vendita|fattura|verkoop|factuur|full price|regular|markdown|clearance"
        r"|promo|retail|wholesale|online|in.?store",
        "sale",
    ),
    (r"payment|purchase|receipt|charge|zahlung|paiement|exchange", "other_side"),
)


# What a heading may add to its name: `Price (EUR)`, `Total incl. VAT`, `Umsatz brutto`.
_QUALIFIER = re.compile(
    r"\(.*?\)|\[.*?\]|[€£$]|\b(eur|gbp|usd|chf|sek|dkk|nok|aud|cad|ttc|ht|brutto|netto)\b"
    r"|\b(incl?|inkl|excl?|exkl|ex)\b\.? ?(vat|tax|gst|mwst|btw|ust)\b",
    re.IGNORECASE,
)


def bare_heading(heading: str) -> str:
    """Return a heading in `plain` spelling, less what only qualifies it."""
    return normalise_heading(_QUALIFIER.sub("", heading))


def _simplified(text: str) -> str:
    bare = unicodedata.normalize("NFKD", text.casefold()).encode("ascii", "ignore").decode()
    return " ".join(bare.replace("_", " ").split())


def status_meaning(status: str) -> Meaning | None:
    """Return None for a status that is not known."""
    text = _simplified(status)
    return next((meaning for words, meaning in _STATUSES if re.search(words, text)), None)


def type_meaning(row_type: str) -> RowType | None:
    """Return None for a type that is not known."""
    text = _simplified(row_type)
    return next((meaning for words, meaning in _TYPES if re.search(words, text)), None)
