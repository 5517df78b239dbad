//! The scenarios of `configs/scenarios`, each with a title and a hint in both languages.

use crate::form::Form;
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::text::excerpt;
use serde_json::{Value, json};

pub struct Example {
    pub name: &'static str,
    pub text: &'static str,
    /// A title and what to look for, in English and then in Spanish.
    words: [[&'static str; 2]; 2],
}

macro_rules! examples {
    ($($name:literal $english:tt $spanish:tt)+) => {
        &[$(Example {
            name: $name,
            text: include_str!(concat!("../../../configs/scenarios/", $name, ".toml")),
            words: [$english, $spanish],
        }),+]
    };
}

/// The page opens on the first.
pub const EXAMPLES: &[Example] = examples! {
    "exam"
    ["An exam exercise", "Four jobs share one CPU and one I/O device. Change any number, or the algorithm, and the chart follows."]
    ["Un ejercicio de examen", "Cuatro trabajos comparten una CPU y un dispositivo de E/S. Cambie un número, o el algoritmo, y el diagrama lo sigue."]
    "fifo"
    ["FIFO and the convoy effect", "Short jobs wait behind a long one. Compare their waiting with that under SJF."]
    ["FIFO y el efecto convoy", "Los trabajos cortos esperan detrás de uno largo. Compare su espera con la de SJF."]
    "sjf"
    ["Shortest job first", "A long job is passed over for as long as shorter ones arrive."]
    ["Primero el más corto", "Un trabajo largo queda postergado mientras sigan llegando otros más cortos."]
    "hrrn"
    ["HRRN and aging", "Waiting makes up for length. The reasons give each job's ratio."]
    ["HRRN y el envejecimiento", "La espera compensa la duración. Los motivos dan la tasa de cada trabajo."]
    "round-robin"
    ["Round robin and a tie", "At 2, C arrives just as A's quantum ends. Books differ on who enters the queue first; choose under More settings."]
    ["Round robin y un empate", "En el 2, C llega justo cuando termina el quantum de A. Los libros difieren sobre quién entra primero a la cola; elíjalo en Más opciones."]
    "virtual-round-robin"
    ["Virtual round robin", "A job back from I/O runs the rest of its quantum from the auxiliary queue."]
    ["Round robin virtual", "El trabajo que vuelve de E/S ejecuta el resto de su quantum desde la cola auxiliar."]
    "priority"
    ["Priorities", "The lowest number is the most urgent, but no job loses the CPU to another."]
    ["Prioridades", "El menor número es el más urgente, pero ningún trabajo desaloja a otro."]
    "priority-preemptive"
    ["Priorities with preemption", "A more urgent job takes the CPU at once, and equals take turns."]
    ["Prioridades con desalojo", "Un trabajo más urgente toma la CPU de inmediato, y los iguales se turnan."]
    "feedback"
    ["Feedback queues", "A job that uses up its quantum drops a level, where the quantum is twice as long."]
    ["Colas con retroalimentación", "El trabajo que agota su quantum baja un nivel, donde el quantum dura el doble."]
    "mlfq"
    ["MLFQ and its boost", "B uses its quantum in two pieces, and drops at 7. At 10 the boost returns both jobs to the top."]
    ["MLFQ y su promoción", "B usa su quantum en dos partes, y baja en el 7. En el 10, la promoción devuelve a ambos al nivel más alto."]
    "two-cpus"
    ["Two CPUs", "A context switch costs half a unit, and there is room for only three jobs, so D waits for admission."]
    ["Dos CPU", "Un cambio de contexto cuesta media unidad, y solo caben tres trabajos, así que D espera su admisión."]
    "preemption"
    ["Scripts that share a key", "One script blocks on a key that the other holds, and wakes with an averaged estimate."]
    ["Scripts que comparten una clave", "Un script se bloquea por una clave que tiene el otro, y despierta con una estimación promediada."]
    "deadlock"
    ["A deadlock", "Two scripts take the same two keys in opposite orders. Go step by step to watch the cycle close."]
    ["Un deadlock", "Dos scripts toman las mismas dos claves en orden opuesto. Avance paso a paso para ver cómo se cierra el ciclo."]
    "replacement"
    ["Replacement and compaction", "A full instance evicts two values and compacts the rest. Go step by step to watch its entries."]
    ["Reemplazo y compactación", "Una instancia llena reemplaza dos valores y compacta el resto. Avance paso a paso para ver sus entradas."]
    "instance-returns"
    ["An instance crashes", "It comes back with what it had stored, and without what it had not."]
    ["Una instancia se cae", "Vuelve con lo que había guardado, y sin lo que no."]
};

pub fn listed() -> Value {
    let entry = |Example { name, words: [english, spanish], .. }: &Example| {
        let [title, hint] = pick(english, spanish);
        json!({"name": name, "title": title, "hint": hint})
    };
    EXAMPLES.iter().map(entry).collect()
}

/// Without the comment at its top, which is in English and about the command line.
pub fn text(name: &str) -> Result<String, String> {
    let example = EXAMPLES.iter().find(|example| example.name == name).ok_or_else(|| {
        tr!("there is no example `{}`", "no hay ningún ejemplo `{}`", excerpt(name, 40))
    })?;
    let form = Form::read(example.text).expect("an example can be read");
    Ok(Form { notes: String::new(), ..form }.write().text)
}
