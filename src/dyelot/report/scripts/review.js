/** Lets the reader pick an item's right family: in the review, or in a dialog from any card. */
import { cloneTemplate } from "data.js";
import { pickCount, pickOf, savePicks, setPick, watchPicks } from "picks.js";
import { productCard, productList, productOf, showMarks, showPaginated } from "products.js";

const ITEMS_PER_PAGE = 6;
const UNDO_KEYS = ["Delete", "Backspace"];
const dialog = document.getElementById("correction");
const footer = document.getElementById("picks");

/** Select each choice within an element that is its item's pick. */
function showChoices(root) {
  for (const choice of root.querySelectorAll(".choices input")) {
    choice.checked = pickOf(choice.dataset.item) === choice.value;
  }
}

/** Move the keyboard focus to the next item's card, or to the save button after the last one. */
function focusNextCard(card) {
  const showMoreButton = document.querySelector("#review .show-more");
  if (!card.nextElementSibling && !showMoreButton.hidden) {
    showMoreButton.click();
  }
  const next = card.nextElementSibling;
  const target = next?.querySelector(":checked") ?? next?.querySelector("input");
  (target ?? footer.querySelector(".save")).focus();
}

/** Return a card on which a click or a key picks an item's family. A key then calls `moveOn`. */
function choiceCard(product, place, moveOn) {
  const card = cloneTemplate("doubt");
  const choices = [...card.querySelectorAll("input")];
  card.querySelector("legend").textContent = product.doubt || "Which colour family is right?";
  card.querySelector("legend").after(productCard(product));
  card.querySelector(".clear").hidden = product.mark !== "corrected";
  for (const choice of choices) {
    choice.name = `${place} ${product.id}`;
    choice.dataset.item = product.id;
  }
  showChoices(card);
  card.addEventListener("click", ({ target }) => {
    if (target.matches("input")) {
      setPick(product.id, pickOf(product.id) === target.value ? undefined : target.value);
    }
  });
  card.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) {
      return;
    }
    const choice = choices.find((input) => input.ariaKeyShortcuts === event.key.toLowerCase());
    if (choice) {
      event.preventDefault();
      setPick(product.id, choice.value);
      moveOn(card);
    } else if (UNDO_KEYS.includes(event.key)) {
      setPick(product.id, undefined);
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
  section.querySelector(".picking").hidden = products.length === 0;
  showPaginated(box, showMoreButton, products, ITEMS_PER_PAGE, (product) =>
    choiceCard(product, "review", focusNextCard),
  );
}

document.addEventListener("click", ({ target }) => {
  if (target.matches(".correct")) {
    const product = productOf(target.closest(".product"));
    dialog.firstElementChild.replaceChildren(choiceCard(product, "dialog", () => dialog.close()));
    dialog.showModal();
  }
});
dialog.addEventListener("close", () => dialog.firstElementChild.replaceChildren());
footer.querySelector(".save").onclick = savePicks;
watchPicks(() => {
  footer.hidden = pickCount() === 0;
  footer.querySelector(".picked").textContent = `${pickCount()} picked`;
  showChoices(document);
  showMarks();
});
