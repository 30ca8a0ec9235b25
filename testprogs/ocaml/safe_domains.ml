(* safe_domains HOW PASSES: three domains pass a token round. HOW is what each does while it waits:
   allocate, allocate large blocks, collect everything, relax, or nothing at all. *)
let token = Atomic.make 0
let passes = int_of_string Sys.argv.(2)

let wait =
  match Sys.argv.(1) with
  | "allocate" -> fun () -> ignore (Sys.opaque_identity (List.init 100 Fun.id))
  | "large" -> fun () -> ignore (Sys.opaque_identity (Array.make 1000 0))
  | "collect" -> Gc.full_major
  | "relax" -> Domain.cpu_relax
  | _ -> ignore

let work me () =
  let mine = ref 0 in
  while Atomic.get token < passes do
    let now = Atomic.get token in
    if now < passes && now mod 3 = me then (
      incr mine;
      Atomic.incr token)
    else wait ()
  done;
  !mine

let () =
  let domains = List.init 3 (fun me -> Domain.spawn (work me)) in
  Printf.printf "%d passes\n" (List.fold_left (fun sum each -> sum + Domain.join each) 0 domains)
