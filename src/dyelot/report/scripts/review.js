/** Doubtful items, each with the twelve families to pick from. */
import { copyOf } from "data.js";
import { saveCsv } from "download.js";
import { correctionsCsv, pick, picks } from "picks.js";
import { listOf, productCard, showInSteps } from "products.js";

const STEP = 6;
const TAKING_BACK = ["Delete", "Backspace"];

function showCount(section) {
  section.querySelector(".save").disabled = picks.size === 0;
  section.querySelector(".picked").textContent = `${picks.size} picked`;
}

function goOn(card, section) {
  const further = section.querySelector(".further");
  if (!card.nextElementSibling && !further.hidden) {
    further.click();
  }
  const next = card.nextElementSibling;
  const target = next?.querySelector(":checked") ?? next?.querySelector("input");
  (target ?? section.querySelector(".save")).focus();
}

function doubtCard(product, section) {
  const card = copyOf("doubt");
  const choices = [...card.querySelectorAll("input")];
  const choose = (family) => {
    pick(product.id, family);
    for (const choice of choices) {
      choice.checked = choice.value === family;
    }
    showCount(section);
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
      goOn(card, section);
    } else if (TAKING_BACK.includes(event.key)) {
      choose(null);
    }
  });
  return card;
}

/** Show a category's doubtful items. */
export function fillReview(category) {
  const section = document.getElementById("review");
  const { products, note } = listOf(category, "review");
  const [box, further] = [".doubts", ".further"].map((name) => section.querySelector(name));
  section.querySelector(".note").textContent = products.length ? note : "There are none.";
  section.querySelector(".picking").hidden = products.length + picks.size === 0;
  showInSteps(box, further, products, STEP, (product) => doubtCard(product, section));
  section.querySelector(".save").onclick = () => saveCsv("corrections", correctionsCsv());
  showCount(section);
}
