(* Defines globals in many ways. Each holds its own name, or has that in its first field. *)
let n = Array.length Sys.argv
let s name = Bytes.of_string name
let[@inline never] two first second = (s first, s second)
let branch = if n > 1 then s "" else s "branch"
let p1, p2 = (s "p1", s "p2")
let q1, q2 = two "q1" "q2"
let _, r2 = two "" "r2"
let a1 = s "a1" and a2 = s "a2"
let b1 = try s "b1" with Not_found -> s "" and b2 = s "b2"
let matched = match n with 0 -> s "" | 1 -> s "matched" | 2 -> s "" | _ -> s ""
let tried = try s "tried" with Not_found -> s ""
let piped = "piped" |> s
let cell = ref (s "cell")
let holder = ref (s "fetched")
let () = let announce text = print_string (String.trim text) in announce ""
let fetched = !holder
let () = holder := s "holder"
let optional = if n = 1 then Some (s "optional") else None
let projected = fst (two "projected" "")
let ( |>. ) = s "(|>.)"

let local =
  let text = s "" in
  let rename name = Bytes.cat text (s name) in
  rename "local"

let looped =
  let last = ref (s "") in
  for _ = 1 to n do last := s "looped" done;
  !last

module Inner = struct
  let member = s "Inner.member"
end

module Make (X : sig val name : string end) = struct
  let member = s X.name
end

module Made = Make (struct let name = "Made" end)
