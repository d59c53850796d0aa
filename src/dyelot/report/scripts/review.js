/** The report's review section, where the reader picks the right family for each doubtful item. */
import { cloneTemplate } from "data.js";
import { saveCsv } from "download.js";
import { correctionsCsv, picks, setPick } from "picks.js";
import { productCard, productList, showPaginated } from "products.js";

const ITEMS_PER_PAGE = 6;
const UNDO_KEYS = ["Delete", "Backspace"];

/** Show how many corrections are picked, and enable the save button if there are any. */
function showPickCount(section) {
  section.querySelector(".save").disabled = picks.size === 0;
  section.querySelector(".picked").textContent = `${picks.size} picked`;
}

/** Move the keyboard focus to the next item's card, or to the save button after the last one. */
function focusNextCard(card, section) {
  const showMoreButton = section.querySelector(".show-more");
  if (!card.nextElementSibling && !showMoreButton.hidden) {
    showMoreButton.click();
  }
  const next = card.nextElementSibling;
  const target = next?.querySelector(":checked") ?? next?.querySelector("input");
  (target ?? section.querySelector(".save")).focus();
}

/** Return a card for a doubtful item, on which a click or a key picks its family. */
function reviewCard(product, section) {
  const card = cloneTemplate("doubt");
  const choices = [...card.querySelectorAll("input")];
  const choose = (family) => {
    setPick(product.id, family);
    for (const choice of choices) {
      choice.checked = choice.value === family;
    }
    showPickCount(section);
  };
  card.querySelector("legend").textContent = product.doubt;
  card.querySelector("legend").after(productCard(product));
  for (const choice of choices) {
    choice.name = `family of ${product.id}`;
    choice.checked = picks.get(product.id) === choice.value;
  }
  card.addEventListener("click", ({ target }) => {
    if (target.matches("input")) {
      choose(picks.get(product.id) === target.value ? null : target.value);
    }
  });
  card.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }
    const key = event.key.toLowerCase();
    const choice = choices.find((input) => input.ariaKeyShortcuts === key);
    if (choice) {
      choose(choice.value);
      focusNextCard(card, section);
    } else if (UNDO_KEYS.includes(event.key)) {
      choose(null);
    }
  });
  return card;
}

/** Fill the review section with a category's doubtful items. */
export function fillReview(category) {
  const section = document.getElementById("review");
  const { products, note } = productList(category, "review");
  const [box, showMoreButton] = [".doubts", ".show-more"].map((name) =>
    section.querySelector(name),
  );
  section.querySelector(".note").textContent = products.length
    ? note
    : "There are no items to review.";
  section.querySelector(".picking").hidden = products.length + picks.size === 0;
  showPaginated(box, showMoreButton, products, ITEMS_PER_PAGE, (product) =>
    reviewCard(product, section),
  );
  section.querySelector(".save").onclick = () => saveCsv("corrections", correctionsCsv());
  showPickCount(section);
}
